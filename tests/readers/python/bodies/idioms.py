"""Kernels that run on the CPU, each with its verdicts. The oracle tests check these against PyTorch."""

HELPERS = """
def bump(t, amount=1):
    t += amount

def scaled(t, *, inplace=False):
    return t.mul_(2) if inplace else t * 2

def into(t, out=None):
    if out is None:
        out = torch.empty_like(t)
    torch.add(t, 1, out=out)
    return out

def forwards(*args, **kwargs):
    return into(*args, **kwargs)

def by_mode(t, mode):
    y = t if mode == "same" else t.clone()
    if mode == "copy":
        y.add_(1)

def own(held, key):
    held[key] = held[key].clone()

def by_case(t, mode):
    match mode:
        case "look":
            t.sum()
        case _:
            t.add_(1)

def only_tensors(value):
    if isinstance(value, int):
        value += 1

def steps(t):
    yield
    t.add_(1)

def replacing(function):
    return lambda t: function(t).clone()

@replacing
def identity(t):
    return t

class Doubler:
    def __call__(self, t):
        self.double(t)

    @staticmethod
    def double(t):
        t.mul_(2)

class Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx, source, target):
        target.copy_(source + 1)
        return source.clone()

ACTIONS = {"bump": bump, "scale": scaled}
"""

IDIOMS = {
    # In-place methods, `out=` and items.
    "a.add_(b)": "a!",
    "a += b": "a!",
    "a = a + b; a += 1": "",
    "a[0] = 9": "a!",
    "a[b > 0] = 9": "a!",
    "a[:, 1] += 1": "a!",
    "a.data.copy_(b)": "a!",
    "v = a[:]; v.data = v.data.clone(); v.zero_()": "a^",
    "v = a.detach(); v.set_(a.clone()); v.zero_()": "a^",
    "l = [a]; m = l; m[0] = a.clone(); l[0].zero_()": "a^",
    "l = [a]; own(l, 0); l[0].zero_()": "a^",
    "d = {'k': a}; own(d, 'k'); d['k'].zero_()": "a^",
    "l = [a]; m = [a]; own(m, 0); l[0].zero_()": "a!",
    "l = [a, a.clone()]; del l[0]; l[0].zero_()": "a^",
    "row = a.numpy()[0]; row += 1": "a?",
    "a.numpy()[0] += 1": "a!",
    "by_case(a, 'look')": "",
    "by_case(a, 'bump')": "a!",
    "torch.add(a, a, out=b)": "b!",
    "torch.sort(a, out=(b, torch.empty(4, 4, dtype=torch.long)))": "b!",
    "torch.ops.aten.add_.Tensor(a, b)": "a!",
    "torch.ops.aten.add.out(a, a, out=b)": "b!",
    "torch.neg_(a)": "a!",
    "torch.nn.init.constant_(a, 9)": "a!",
    "torch._foreach_add_(ts, 1)": "ts!",
    "torch._foreach_add_([a, b], 1)": "a! b!",
    "F.silu(a, inplace=True)": "a!",
    "F.silu(a, True)": "a!",
    "F.silu(a, inplace=flag)": "a!",
    "F.silu(a, inplace=False)": "",
    "a.numpy()[0] = 9": "a!",
    "torch.zeros(4, 4).copy_(a)": "",
    "n += 1": "",
    # Views and copies.
    "a.view(-1)[3:].t().fill_(9)": "a!",
    "x, y = a.chunk(2); y.add_(1)": "a!",
    "for row in a: row.add_(1)": "a!",
    "for i in range(a.shape[0]): a[i].add_(1)": "a!",
    "a.contiguous().add_(1)": "a?",
    "a.reshape(-1).add_(1)": "a?",
    "a.clone().add_(1)": "",
    "a[torch.tensor([0])].add_(1)": "a^",
    "a[b > 0].add_(1)": "",
    "a[[0, 1]].add_(1)": "",
    "a.to(torch.float64).add_(1)": "a^",
    "a.unsqueeze_(0)": "a!",
    "a.t().unsqueeze_(0)": "",
    "old = a.clone(); a.zero_(); a.copy_(old)": "a^",
    "mask = a > 2; old = a[mask].clone(); a[mask] = 0; a[mask] = old": "a^",
    "new = a.clone(); new.add_(1); a.copy_(new)": "a!",
    "a[0] = a[1].clone()": "a!",
    # Lists and dictionaries.
    "for t in ts: t.add_(1)": "ts!",
    "ts[0] = ts[0].clone(); ts[0].add_(1)": "ts^",
    "x, y = [t.view(-1) for t in (a, b)]; y.add_(1)": "b!",
    "for source, target in zip((a,), (b,)): target.copy_(source)": "b!",
    "given = {'t': a}; given.update(out=b); into(**given)": "b!",
    "given = [a]; given.append(b); into(*given)": "b!",
    "ACTIONS['bump'](a)": "a!",
    "ACTIONS['scale'](a)": "",
    # Helpers.
    "bump(a[1])": "a!",
    "scaled(a)": "",
    "scaled(a, inplace=True)": "a!",
    "scaled(a, inplace=flag)": "a!",
    "into(a)": "",
    "into(a, o)": "o!",
    "forwards(a, out=b)": "b!",
    "functools.partial(into, out=b)(a)": "b!",
    "(lambda: b.add_(1))()": "b!",
    "Doubler()(a)": "a!",
    "Step.apply(a, b)": "b!",
    "only_tensors(a)": "",
    "by_mode(a, 'same' if flag else 'copy')": "",
    # Branches.
    "if flag: a = a.clone()\na.add_(1)": "a!",
    "x = a if flag else a.clone()\nif not flag: x.add_(1)": "",
    "x = a if n == 0 else a.clone()\nif n == 1: x.add_(1)": "",
    "x = a if n > 1 else a.clone()\nif not n > 1: x.add_(1)": "",
    "x = a if a.shape[0] > 1 else a.clone()\nif not a.shape[0] > 1: x.add_(1)": "",
    "if flag and n == 2: return b + 1\nx = a if flag else a.clone()\nif n == 2: x.add_(1)": "",
    "if flag:\n    if n: return b + 1\nif flag and n: a.add_(1)": "",
    "x = o if o is not None else a\nif o is not None: x.add_(1)": "o!",
    "if o is None: o = torch.zeros(4)\no.add_(1)": "o!",
    "if not flag: return a + 1\nb.add_(1)": "b!",
    "x = a.contiguous()\nif x is a: x = x.clone()\nx.add_(1)": "a^",
    # Generators.
    "steps(a)": "",
    "g = steps(a)": "",
    "g = (t.add_(1) for t in (a, b))": "",
    "list(steps(a))": "a!",
    "for _ in steps(a): pass": "a!",
    "sum(t.add_(1) for t in (a, b))": "a! b!",
    "[x for x in (y for y in steps(a))]": "a!",
    "g = steps(a); next(g); next(g, None)": "a?",
    # Results.
    "return a": "=a",
    "return a[1:].t()": "=a",
    "return a.contiguous()": "=a",
    "return a.mul_(2)": "a! =a",
    "return ts[0]": "=ts",
    "return into(a, o)": "o! =o",
    "return scaled(a)": "",
    "return a if flag else a + 1": "=a",
    "return identity(a)": "a^",
    "y = F.pad(a, (0, 1)) if n else a\nreturn y[1:] if n else y[1:].clone()": "",
    "y = F.pad(a, (0, 1)) if n else a\nreturn y[1:].clone() if y is a else y[1:]": "",
    "y = F.pad(a, (0, 1)) if -n % 2 > 0 else a\nreturn y.clone() if n % 2 == 0 else y": "",
    "y = a.contiguous()\nreturn y.clone() if y.data_ptr() == a.data_ptr() else y": "",
}

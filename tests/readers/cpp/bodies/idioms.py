"""Kernels that compile for the CPU, each with what `brief` should say. The oracle tests run them.

The tensors are 4 by 4 floats. `A` and `B` are the data pointers of `a` and `b`.
"""

HELPERS = r"""
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <torch/library.h>
#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <numeric>

#define A a.data_ptr<float>()
#define B b.data_ptr<float>()
#define BUMP(p) (p)[0] += 1
#define BOOL_SWITCH(test, NAME, ...) \
  [&] { if (test) { constexpr bool NAME = true; return __VA_ARGS__(); } \
        else { constexpr bool NAME = false; return __VA_ARGS__(); } }()
#define CALL(kind) kind##_one(A)

void bump(float* p) { p[0] += 1; }
void bump_one(float* p) { bump(p + 1); }
float look(float* p) { return p[0]; }
void copy_to(float* to, const float* from) { *to = *from; }
void force(const float* p) { *(float*)(p + 1) = -1; }
void set(float& x) { x = -1; }
void set_copy(float x) { x = -1; }
float& first(float* p) { return p[0]; }
float* shifted(float* p, int by = 1) { return p + by; }
void point(float*& p, float* to) { p = to; }
void point_at(float** p, float* to) { *p = to; }
void maybe(float* p) { if (p != nullptr) *p = -1; }
void scale(at::Tensor t, bool inplace) { if (!inplace) t = t.clone(); t.mul_(2); }
void replace(at::Tensor& t) { t = t.clone(); }
void down(float* p, int n) { if (n == 0) *p = -1; else down(p, n - 1); }
void touch(float* p) { *p = -1; }
void touch(const at::Tensor& t) { t.sum(); }
at::Tensor same(const at::Tensor& t) { return t; }
std::tuple<at::Tensor, at::Tensor> both(at::Tensor x, at::Tensor y) { return {x, y.clone()}; }
template <bool Split> void split(float* p) { if constexpr (!Split) p[0] = -1; }
template <int N> void nth(float* p, float* q) { if (N == 1) *p = -1; else *q = -1; }
template <typename T> void clear(T* p) { *p = T(0); }
template <typename F, typename... Args> void run(F f, Args&&... args) { f(std::forward<Args>(args)...); }
template <typename... Args> void pass_on(Args... args) { copy_to(args...); }
template <typename... Ps> void bump_all(Ps... ps) { (bump(ps), ...); }
template <int... Ns> void by_table(float* p, int n) {
  void (*table[])(float*, float*) = {&nth<Ns>...};
  table[n % 2](p, p);
}
namespace safe { void act(float* p) { look(p); } }
namespace harsh { void act(float* p) { bump(p); } }

using Action = void (*)(float*);
typedef void (*OldAction)(float*);
Action pick(int n) { return n ? bump : bump_one; }
OldAction pick_old(int n) { if (n) return &bump; return &bump_one; }
enum class Mode { look, write };
void in_mode(float* p, Mode mode) { switch (mode) { case Mode::look: break; case Mode::write: *p = -1; } }

struct Params { float* in; float* out; int size; };
void use(Params p) { p.out[0] = p.in[0]; }
void use_through(const Params* p) { p->out[0] = p->in[0]; }
void fill_in(Params& p, float* in, float* out) { p.in = in; p.out = out; }
struct Outer { int size; Params inner; };
struct Pair { float x, y; };
class Writer {
 public:
  Writer(float* from, float* to) : from_(from), to_(to) {}
  void go() { *to_ = *from_; }
  float peek() const { return *to_; }
  void operator()(int i) const { to_[i] = from_[i]; }
  void later(float* p, int at = 0);
 private:
  float* from_;
  float* to_;
};
void Writer::later(float* p, int at) { p[at] = -1; }
struct Base { float* data; void wipe() { data[0] = 0; } };
struct Derived : Base { int size; };
template <bool Writes> struct Policy { static void apply(float* p) { if (Writes) *p = -1; } };
template <int N> struct Special { static void apply(float* p) { look(p); } };
template <> struct Special<2> { static void apply(float* p) { bump(p); } };
union Word { float* real; int* whole; };
"""

IDIOMS = {
    # Pointers, casts and accessors
    "A[0] = -1;": "a!",
    "auto v = a.detach(); v.set_(a.clone()); v.zero_();": "a^",
    "auto v = a.alias(); v.set_data(a.clone()); v.zero_();": "a^",
    "*B += A[0];": "b!",
    "float* p = A; p += 2; *p++ = -1;": "a!",
    "auto* p = a.mutable_data_ptr<float>() + 1; ++p[0];": "a!",
    "float x = A[0]; x = -1;": "",
    "auto x = A[0]; x += 1;": "",
    "float& x = A[0]; x = -1;": "a!",
    "float* p = &A[3]; p[0] = -1;": "a!",
    "float *p = A, *q = B; *q = *p;": "b!",
    "float* p = A; p = B; *p = -1;": "b!",
    "float* p = A; float* q = B; std::swap(p, q); *p = -1;": "b!",
    "float local[4]; float* p = A; p = local; *p = -1;": "",
    "float local[4]; local[(int)A[0] % 4] = 1;": "",
    "static_cast<float*>(a.data_ptr())[0] = -1;": "a!",
    "*(int*)((char*)a.data_ptr() + 4) = 7;": "a!",
    "reinterpret_cast<Pair*>(A)[1].y = -1;": "a!",
    "reinterpret_cast<Pair*>(A)->x = -1;": "a!",
    "Pair pair = reinterpret_cast<Pair*>(A)[0]; pair.x = -1;": "",
    "const_cast<float*>(a.const_data_ptr<float>())[0] = -1;": "a!",
    "auto address = reinterpret_cast<uintptr_t>(A); *reinterpret_cast<float*>(address + 4) = -1;": "a!",
    "float* p = A; if (!p || (reinterpret_cast<uintptr_t>(p) & 3)) return b.clone(); *p = -1;": "a!",
    "auto rows = a.accessor<float, 2>(); rows[0][1] = -1;": "a!",
    "auto rows = a.accessor<float, 2>(); auto row = rows[0]; row[1] = -1;": "a!",
    "auto rows = a.accessor<float, 2>(); auto x = rows[0][1]; x = -1;": "",
    "Word word; word.real = A; word.whole[0] = 7;": "a!",
    # Tensors and views
    "a.add_(1);": "a!",
    "a.add(1).mul_(2);": "",
    "a.clone().zero_();": "",
    "auto y = a; y.zero_();": "a!",
    "a.view({-1}).narrow(0, 1, 2).zero_();": "a!",
    "a.t().select(0, 1).fill_(-1);": "a!",
    "a[0] = b[0];": "a!",
    "b = a; b.sum();": "",
    "b = b.clone(); b.zero_();": "",
    "b += a;": "b!",
    "b.copy_(a);": "b!",
    "at::add_out(b, a, a);": "b!",
    "at::add_outf(a, a, 1, b);": "b!",
    "at::relu_(b.neg_());": "b!",
    "b.index_put_({0}, -1);": "b!",
    "using namespace at::indexing; a.index({Ellipsis, Slice(1, None), 0}).zero_();": "a!",
    "auto rows = at::arange(2); a.index({rows}).zero_();": "a^",
    "a.variable_data().zero_();": "a!",
    "a.contiguous().data_ptr<float>()[0] = -1;": "a!",
    "a.t().contiguous().zero_();": "a^",
    "a.to(at::kFloat).zero_();": "a?",
    "at::from_blob(A, {4}).zero_();": "a!",
    "auto y = a; y.unsqueeze_(0);": "a!",
    "a.t().unsqueeze_(0);": "",
    "at::empty_like(a).zero_();": "",
    "for (auto part : a.chunk(2)) part.zero_();": "a!",
    # Optionals and lists
    "if (o.has_value()) o->zero_();": "o!",
    "if (o) o.value().data_ptr<float>()[0] = -1;": "o!",
    "auto y = o.has_value() ? *o : a.clone(); y.zero_();": "o!",
    "auto y = o.value_or(a.clone()); y.zero_();": "o!",
    "auto y = o.has_value() ? *o : a.clone(); if (!o.has_value()) y.zero_();": "",
    "maybe(o ? o->data_ptr<float>() : nullptr);": "o!",
    "ts[0].zero_();": "ts!",
    "for (const auto& t : ts) t.data_ptr<float>()[0] = -1;": "ts!",
    "for (size_t i = 0; i < ts.size(); i++) ts[i].sum();": "",
    "at::_foreach_zero_(ts);": "ts!",
    # Helpers, templates and packs
    "bump_one(A);": "a!",
    "look(A);": "",
    "force(a.const_data_ptr<float>());": "a!",
    "copy_to(B, A);": "b!",
    "set(A[0]); set_copy(B[0]);": "a!",
    "first(A) = -1;": "a!",
    "*shifted(A) = -1;": "a!",
    "float* p; point(p, A); *p = -1;": "a!",
    "float* p = B; point_at(&p, A); *p = -1;": "a!",
    "scale(a, true); scale(b, false);": "a!",
    "replace(b); b.zero_();": "",
    "down(A, n);": "a!",
    "touch(A); touch(b);": "a!",
    "safe::act(A); harsh::act(B);": "b!",
    "namespace h = harsh; h::act(A);": "a!",
    "auto [x, y] = both(a, b); x.zero_(); y.zero_();": "a!",
    "std::get<1>(both(a, b)).zero_();": "",
    "clear<float>(A);": "a!",
    "run(copy_to, B, A);": "b!",
    "pass_on(B, A);": "b!",
    "bump_all(A, B);": "a! b!",
    # Constants
    "split<true>(A); split<false>(B);": "b!",
    "nth<1>(A, B);": "a!",
    "constexpr int k = 2; nth<k - 2>(A, B);": "b!",
    "Policy<false>::apply(A); Policy<true>::apply(B);": "b!",
    "Special<1>::apply(A); Special<2>::apply(B);": "b!",
    "in_mode(A, Mode::look); in_mode(B, Mode::write);": "b!",
    "if (false) bump(A);": "",
    "bool writes = false; if (n == 1) writes = true; if (writes) bump(A);": "a!",
    "bool writes = false; if (writes) bump(A); writes = true; if (writes) bump(B);": "b!",
    "if (n > 0) return b.clone(); if (n == 1) bump(A); if (n < 1) bump(B);": "b!",
    "constexpr int N = 0; for (int i = 0; i < N; i++) bump(A); for (int i = 0; i < n; i++) bump(B);": "b!",
    "if (!o) return !o ? a.clone() : b;": "",
    "scale(o.value_or(a.clone()), !o);": "",
    "if (flag) return b.clone(); if (flag) bump(A);": "",
    "float* p = flag ? A : B; if (flag) bump(p);": "a!",
    "float* p = flag ? A : B; bump(p);": "a? b?",
    "#if 0\nbump(A);\n#else\nbump(B);\n#endif": "b!",
    # Objects
    "use({A, B, 1});": "b!",
    "Params p{.in = A, .out = B}; use(p);": "b!",
    "Params p; p.in = A; p.out = B; use_through(&p);": "b!",
    "Params p; fill_in(p, A, B); use(p);": "b!",
    "Outer outer; fill_in(outer.inner, B, A); use(outer.inner);": "a!",
    "Params p{A, B, 1}; Params q = p; q.out = A; use(p);": "b!",
    "Writer writer(A, B); writer.go();": "b!",
    "Writer writer(A, B); writer.peek();": "",
    "Writer(A, B)(1);": "b!",
    "Writer writer(nullptr, nullptr); writer.later(A);": "a!",
    "Derived derived; derived.data = A; derived.wipe();": "a!",
    "float* both[] = {A, B}; both[1][0] = -1;": "b!",
    "float* both[] = {A, B}; both[n % 2][0] = -1;": "a^ b^",
    "std::vector<float*> all; all.push_back(A); all[0][0] = -1;": "a!",
    # Lambdas, macros and tables
    "auto go = [&] { bump(A); }; go();": "a!",
    "auto go = [&] { bump(A); };": "",
    "auto go = [](auto* p) { *p = -1; }; go(B);": "b!",
    "auto go = [p = A + 1] { *p = -1; }; go();": "a!",
    "auto f = [&]<bool S>(float* p) { split<S>(p); }; f.operator()<true>(A); f.operator()<false>(B);": "b!",
    "auto go = [&]<typename T, int N>() { nth<N>(A, B); }; go.template operator()<float, 1>();": "a!",
    "std::function<void(float*)> go = bump; go(A);": "a!",
    "float* p = A; at::parallel_for(0, 4, 1, [&](int64_t i, int64_t) { p[i] = -1; });": "a!",
    'AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "f", [&] { clear(b.data_ptr<scalar_t>()); });': "b!",
    "BOOL_SWITCH(flag, S, [&] { split<S>(A); });": "a!",
    "BOOL_SWITCH(true, S, [&] { split<S>(A); });": "",
    "BUMP(B);": "b!",
    "CALL(bump);": "a!",
    "auto go = flag ? bump : bump_one; go(A);": "a!",
    "static const Action table[] = {bump, bump_one}; table[n % 2](A);": "a!",
    "by_table<0, 1>(A, n);": "a!",
    "pick(n)(A);": "a!",
    "OldAction go = pick_old(n); go(A);": "a!",
    # The standard library
    "std::memcpy(B, A, 8);": "b!",
    "memset(a.data_ptr(), 0, 8);": "a!",
    "float x; memcpy(&x, A, 4);": "",
    "std::copy(A, A + 2, B);": "b!",
    "std::fill_n(A, 2, 0.f);": "a!",
    "std::transform(A, A + 2, B, [](float x) { return -x; });": "b!",
    "std::accumulate(A, A + 2, 0.f);": "",
    "std::swap(A[0], B[0]);": "a! b!",
    "std::atomic_ref<float>(A[0]).fetch_add(1);": "a!",
    "__atomic_fetch_add((int*)A, 1, __ATOMIC_RELAXED);": "a!",
    # Results
    "return a;": "=a",
    "return a.view({-1});": "=a",
    "return a.contiguous();": "=a",
    "return a.clone();": "",
    "return a + b;": "",
    "return b.add_(1);": "b! =b",
    "return at::add_out(b, a, a);": "b! =b",
    "if (n == 2) return b.t(); return b.clone();": "=b",
    "return same(flag ? a : a.clone());": "=a",
    "return o.value_or(a.clone());": "=o",
    "return ts[0];": "=ts",
    "auto y = flag ? at::constant_pad_nd(a, {0, 1}) : a; return flag ? y : y.clone();": "",
}

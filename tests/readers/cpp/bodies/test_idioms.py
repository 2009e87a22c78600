"""What only a GPU or another file can show. The rest is in idioms.py."""

import pytest

from tests.readers.cpp.bodies.check import read, source_of
from tests.readers.cpp.bodies.idioms import HELPERS, IDIOMS
from tests.readers.python.bodies.check import bodies_in, brief

_VECTORS = "\n".join(f"struct V{n} {{ void save(float* p) const {{ *p = {n}; }} }};" for n in range(70))
DEVICE_HELPERS = r"""
#define LAUNCH(T) move<T><<<1, 1, 0, stream>>>(B, A)
#ifndef SPACE
#define SPACE first
#endif
#ifndef SPACE
#define SPACE second
#endif
namespace SPACE { void wipe(float* p) { *p = 0; } }
namespace params { void apply(Params p) { use(p); } }
template <typename T> __global__ void __launch_bounds__(256) move(T* __restrict__ to, T* from) {
  __shared__ T tile[32];
  tile[threadIdx.x] = __ldg(from + threadIdx.x);
  to[threadIdx.x] = tile[0];
}
__global__ void with_params(__grid_constant__ const Params p) { p.out[0] = p.in[0]; }
__global__ void count(float* total, float* x) { atomicAdd(total, *x); }
__global__ void packed(at::PackedTensorAccessor32<float, 2> rows) { rows[0][0] = 0; }
__global__ void ptx(float* to, float* from) {
  float x;
  asm volatile("ld.global.f32 %0, [%1];" : "=f"(x) : "l"(from));
  asm volatile("st.global.f32 [%0], %1;" :: "l"(to), "f"(x));
}
__global__ void list(float** table, float* base) { table[threadIdx.x] = base + threadIdx.x; }
__global__ void tiled(float* to) { auto tile = make_tensor(make_gmem_ptr(to), shape); tile(0) = 1; }
__global__ void never_named(float* to, const float* from, int x, int y, int z) { *to = *from; }
union Resource { Resource(void* p) : address(p) {} int4 descriptor; struct { void* address; int size; }; };
void buffer_store_dwordx4(int4 data, int4 resource, int at) __asm("llvm.amdgcn.raw.buffer.store.v4i32");
void elsewhere(float* to, float* from);
void convert(const at::Tensor& x) {}
void convert(at::TensorList xs) { vendor::keep(xs); }
void convert(const std::optional<at::Scalar>& x) { vendor::keep(x); }
extern Copy installed;
void nowhere(float* to, const float* from);
"""
OTHER_FILES = {
    "other.cu": """void elsewhere(float* to, float* from) { *to = *from; }
    struct Installer { Installer() { installed = &elsewhere; } } installer;"""
}
DEVICE_IDIOMS = {
    "move<float><<<grid, block, 0, stream>>>(B, A);": "b!",
    "LAUNCH(float);": "b!",
    "with_params<<<1, 1>>>(Params{A, B});": "b!",
    "count<<<1, 1>>>(B, A);": "b!",
    "packed<<<1, 1>>>(a.packed_accessor32<float, 2>());": "a!",
    "ptx<<<1, 1>>>(B, A);": "b!",
    "tiled<<<1, 1>>>(B);": "b!",
    "auto kernel = flag ? &move<float> : &count; kernel<<<1, 1>>>(B, A);": "b!",
    "plan().kernel<<<1, 1>>>(B, A, 1, 2, 3);": "a^ b?",
    "cudaLaunchKernelEx(&config, move<float>, B, A);": "b!",
    "hipLaunchKernelGGL((move<float>), 1, 1, 0, stream, B, A);": "b!",
    "float *p = A, *q = B; void* all[] = {&q, &p}; cudaLaunchKernel((void*)count, 1, 1, all, 0, s);": "b!",
    "float* p = A; queue.submit([&](auto& h) { h.parallel_for(range, [=](auto i) { p[i] = 0; }); });": "a!",
    "C10_CUDA_CHECK(cudaMemcpyAsync(B, A, 4, cudaMemcpyDeviceToDevice, stream));": "b!",
    "cudaMemsetAsync(a.data_ptr(), 0, 4, stream);": "a!",
    "_mm256_storeu_ps(B, _mm256_loadu_ps(A));": "b!",
    "ncclRecv(A, 4, type, peer, comm, stream);": "a!",
    "__builtin_amdgcn_global_atomic_fadd_f32(B, *A);": "b!",
    "cub::DeviceRadixSort::SortKeys(scratch, bytes, A, B, n);": "b!",
    "typename G::Arguments all{mode, shape, {A, sa, w, sw}, {{}, nullptr, sd, B, sd}};": "a^ b?",
    "typename G::Arguments all{shape, {A, k}, {w, k}, {B, n}, {B, n}, {1, 0}};": "a^ b?",
    "Resource to(A); buffer_store_dwordx4(data, to.descriptor, 0);": "a!",
    "vector_for<T> x; x.save(B);": "b?",
    "reinterpret_cast<Writer*>(n)->later(A);": "a?",
    "SPACE::wipe(A);": "a!",
    "Params params{A, B}; params::apply(params);": "b!",
    "elsewhere(B, A);": "b!",
    "convert(a);": "",
    "installed(B, A);": "a^ b?",
    "#ifdef FAST\nbump(A);\n#endif": "a?",
    "if constexpr (sizeof(T) == 2) bump(A);": "a?",
    # Out of sight
    "nowhere(B, A);": "b^",
    "vendor::launch(a);": "a^",
    "list<<<1, 1>>>(table, A);": "a^",
    "hooks.before = [&] { bump(A); }; vendor::run(&hooks);": "a^",
    '#include "generated.inc"': "a^ b^ o^ ts^",
}
ALL = IDIOMS | DEVICE_IDIOMS


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    helpers = HELPERS + DEVICE_HELPERS + _VECTORS
    bodies = read(tmp_path_factory.mktemp("idioms"), list(ALL), helpers, files=OTHER_FILES)
    return dict(zip(ALL, bodies, strict=True))


@pytest.mark.parametrize("source", ALL)
def test_idiom(found, source):
    assert brief(found[source]) == ALL[source]


def test_the_chain_leads_from_the_parameter_to_the_store(found):
    steps = found["Params p; fill_in(p, A, B); use(p);"].effect_on(1).chain.steps
    assert [each.message for each in (steps[0], *steps[-2:])] == [
        "the kernel takes it as `b`",
        "it goes on into `use`",
        "`p.out[0]` is written",
    ]


def test_data_that_is_taken_only_from_real_tensors_does_not_count(tmp_path):
    bodies = read(tmp_path, ["look(A);", "if (a.is_meta()) return a.clone(); look(A);"], HELPERS)
    assert [bool(each.effect_on(0).data_access) for each in bodies] == [True, False]


def test_the_stable_abi(tmp_path):
    source = """
    using torch::stable::Tensor;
    Tensor f(Tensor a, Tensor b, Tensor c, Tensor d) {
      torch::stable::copy_(b, a);
      void* data;
      aoti_torch_get_data_ptr(c.get(), &data);
      static_cast<float*>(data)[0] = a.const_data_ptr<float>()[0];
      return torch::stable::transpose(d, 0, 1);
    }
    STABLE_TORCH_LIBRARY(acme, m) { m.def("f(Tensor a, Tensor b, Tensor c, Tensor d) -> Tensor"); }
    STABLE_TORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl("f", TORCH_BOX(&f)); }
    """
    body = bodies_in(tmp_path, {"ops.cpp": source})["f"]
    assert [each.verdict for each in body.arguments] == ["read", "written", "written", "read"]
    assert [(each.index, each.is_view) for each in body.returned] == [(3, True)]


def test_a_registered_lambda(tmp_path):
    source = """TORCH_LIBRARY(acme, m) { m.def("f(Tensor a, Tensor b) -> ()"); }
    TORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl("f", [](at::Tensor a, at::Tensor b) { b.copy_(a); }); }"""
    assert brief(bodies_in(tmp_path, {"ops.cpp": source})["f"]) == "b!"


def test_each_library_gets_the_definition_in_its_own_folder(tmp_path):
    files = {
        "cpu/ops.cpp": source_of(["work(a, b);"], "void work(at::Tensor x, at::Tensor y);"),
        "cpu/work.cpp": "void work(at::Tensor x, at::Tensor y) { x.zero_(); }",
        "gpu/work.cu": "void work(at::Tensor x, at::Tensor y) { y.zero_(); }",
    }
    assert brief(bodies_in(tmp_path, files)["f0"]) == "a!"


def test_of_like_definitions_the_chain_leads_to_the_file_with_a_like_name(tmp_path):
    work = "void work(at::Tensor x) { x.zero_(); }"
    files = {"v6_op.cpp": source_of(["work(a);"], "void work(at::Tensor x);"), "v5.cu": work, "v6.cu": work}
    assert bodies_in(tmp_path, files)["f0"].effect_on(0).chain.steps[-1].location.path.endswith("v6.cu")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("  ", "\t").replace(";\n", "; // café\n").encode("latin-1"),
    ],
    ids=["BOM", "CRLF", "tabs and Latin-1"],
)
def test_a_file_as_users_save_it(tmp_path, saved):
    source = source_of(["BOOL_SWITCH(flag, S, [&] { split<S>(A); });"], HELPERS)
    assert brief(bodies_in(tmp_path, {"ops.cpp": saved(source)})["f0"]) == "a!"

"""What the functions of PyTorch, CUDA, the compilers and the standard library do with what they are given."""

import re
from functools import lru_cache

from opreg.readers.cpp.bodies.syntax.brackets import word_set

CHECKS = word_set("TORCH_CHECK STD_TORCH_CHECK TORCH_INTERNAL_ASSERT AT_ASSERTM TORCH_CHECK_NOT_IMPLEMENTED")
FAILURES = word_set("throw AT_ERROR C10_THROW_ERROR abort __builtin_unreachable __trap")
METADATA = word_set(
    "size sizes stride strides dim ndimension numel scalar_type dtype device options get_device layout"
    " get_device_index is_cuda is_cpu is_xpu is_meta is_contiguous element_size itemsize nbytes sym_size"
    " sym_sizes sym_numel storage_offset is_floating_point requires_grad"
)
"""Methods that tell something about a tensor, and neither change it nor lead to its data."""

DATA_POINTERS = word_set("data_ptr mutable_data_ptr const_data_ptr mutable_data")
ACCESSORS = word_set("accessor packed_accessor packed_accessor32 packed_accessor64 generic_packed_accessor")
SAME_TENSOR = word_set("value get unsafeGetTensorImpl storage expect_contiguous")
SAME_DATA = word_set("data variable_data tensor_data")
BASIC_INDEXES = word_set("Slice Ellipsis None")
LIST_ITEMS = word_set("at get front back")
SAME_LIST = word_set("vec value begin end data slice materialize")
STRIDED_VIEWS = word_set(
    "t transpose permute expand expand_as movedim swapaxes swapdims mT diagonal unfold as_strided"
)
"""A tensor that these give is seldom contiguous, so `contiguous()` copies it."""

PASS_ON = word_set(
    "move forward ref cref as_const make_optional optional assume_aligned launder"
    " __builtin_assume_aligned __cvta_generic_to_global __cvta_global_to_generic raw_pointer_cast"
    " device_pointer_cast device_ptr make_gmem_ptr recast_ptr Tensor Variable MaybeOwned borrowed owned"
    " borrow_from_optional_tensor __ldg_ptr begin data span"
)
"""They give their first argument back, in another form."""
COLLECTIONS = word_set(
    "make_tuple tuple make_pair pair tie forward_as_tuple vector array SmallVector TensorList ArrayRef List"
    " variable_list tensor_list initializer_list to_array"
)
TILES = word_set(
    "make_tensor local_tile local_partition recast coalesce domain_offset group_modes tiled_divide"
    " flat_divide logical_divide zipped_divide partition_D partition_S partition_C retile_D filter_zeros"
)
"""CuTe's functions that give a tile of their first tile or pointer."""
HARMLESS = re.compile(
    r".*(CHECK|ASSERT|Guard|WARN|RECORD_FUNCTION|[pP]refetch).*|check[A-Z_].*|TensorArg|device_of|assert"
    r"|f?printf|save_for_backward|cuda(Func|Occupancy|PointerGet).*|hip(Func|Occupancy).*|is_?aligned"
    r"|_?_?ld[a-z]{1,2}|.*(?<!un)[lL]oad.*|(sv|v)ld\d.*|vec_(xl|ld).*|__riscv_vl.*|.*gather_.*|_mm\d*_.*"
    r"|aoti_torch_get_(?!data_ptr).*|memcmp|accumulate|(max|min)_element|(lower|upper)_bound|equal"
)
"""Functions that only read through their arguments."""
RUNS_ITS_LAMBDA = re.compile(
    r".*DISPATCH.*|.*_SWITCH|parallel_(for|reduce).*|for_each(_n)?|submit|single_task|invoke|call_once"
)
INTRINSICS = "llvm_amdgcn_", "buffer_store_"
"""Projects declare these themselves, and the compiler supplies them."""
ATOMIC_METHODS = re.compile(r"store|exchange|fetch_[a-z]+|compare_exchange_[a-z]+")

_STORES: dict[str, tuple[int, ...]] = {
    r"(gpu|unsafe|fast)?[aA]tomic[A-Z]\w*|fastSpecializedAtomicAdd": (0,),
    r"atomic_(store|fetch_\w+|exchange)\w*": (0,),
    r"__(hip_|nv_|scoped_)?atomic_(store|\w*fetch|exchange|compare)\w*|__sync_\w*fetch\w*": (0,),
    r"(__builtin_)?mem(cpy|move|set)|(cuda|hip|musa|cu)Mem(cpy|set)(?!To|From|Batch|3D)\w*": (0,),
    r"(cuda|hip)MemcpyFromSymbol\w*|aclrtMem(cpy|set)(Async)?|aoti_torch_\w+(_|_out)": (0,),
    r"fill(_n)?|iota|(stable_|partial_)?sort|reverse|nth_element|generate(_n)?|swap": (0,),
    r"copy|partial_sum|(in|ex)clusive_scan": (-1,),
    r"copy_n|copy_if": (2,),
    r"transform": (-2,),
    r"_mm\d*_(\w+_)?(mask|compress)?(store\w*|stream_(?!load)\w+|i\d+scatter_\w+)": (0,),
    r"vst[1-4]\w*|__riscv_vs[se]\w+|__st(cg|cs|wt|wb)|store_matrix_sync|store[u]?|Store": (0,),
    r"svst(nt)?[1-4]\w*|_tile_stored|__builtin_nontemporal_store|__las?x_x?vst\w*": (1,),
    r"vec_x?st": (-1,),
    r"vec_xst_len": (1,),
    r"__builtin_amdgcn_(global|flat)_atomic\w+": (0,),
    r"nccl(AllReduce|AllGather|ReduceScatter|Reduce|Broadcast)": (1,),
    r"ncclRecv": (0,),
    r"StoreDirect(Blocked|Striped)|\w*amdgcn_raw_buffer_(store|atomic)\w*|buffer_store_dword\w*": (1,),
}
_STORE_PATTERNS = [(re.compile(pattern), positions) for pattern, positions in _STORES.items()]
# The output matrix is the only one that these take as a pointer to non-const.
_MATRIX_OUTPUTS = {
    "brgemm": 9,
    "cublasGemmEx": 14,
    "cublasGemmStridedBatchedEx": 16,
    "cublasLtMatmul": 10,
    "hipblasLtMatmul": 10,
}
# These take a scratch buffer and its size, and then each input before its output.
_DEVICE_ALGORITHMS = {
    re.compile(r"(Stable)?SortPairs(Descending)?"): (0, 3, 5),
    re.compile(r"(Stable)?SortKeys(Descending)?|(In|Ex)clusive(Sum|Scan)|Sum|Min|Max|Reduce"): (0, 3),
}
_GEMM = re.compile(r"(cublas|hipblas)[HSD]gemm(_v2)?|cblas_[sd]gemm")
_VECTOR_MAPS = word_set("map map2 map3 map4")


@lru_cache(4096)
def stored_through(name: tuple[str, ...], count: int) -> tuple[int, ...]:
    """The positions of the pointers that a call with so many arguments stores through."""
    word = name[-1]
    if word in _MATRIX_OUTPUTS:
        return (_MATRIX_OUTPUTS[word],)
    if _GEMM.fullmatch(word):
        return (12,)
    if len(name) > 2 and name[-3] in ("cub", "hipcub") and name[-2].startswith("Device"):
        return next((positions for each, positions in _DEVICE_ALGORITHMS.items() if each.fullmatch(word)), ())
    if word in _VECTOR_MAPS and "vec" in name:
        return (1,)
    found = next((positions for pattern, positions in _STORE_PATTERNS if pattern.fullmatch(word)), ())
    return tuple(position + count if position < 0 else position for position in found)


_PTX_STORE = re.compile(
    r"\b(?:st|red|atom|multimem\.(?:st|red)|cp(?:\.reduce)?\.async\.bulk\.global)\b(?![.\w]*\.shared\b(?!::cta))"
    r"[^;\[]*\[\s*%(\w+|\[\w+\])"
)
_AMD_STORE = re.compile(r"\b(?:global|flat)_(?:store|atomic)\w*\s+%(\w+|\[\w+\])")
_PTX_LOAD = re.compile(
    r"\b(?:ld|ldu|prefetch|cp\.async|multimem\.ld_reduce|(?:global|flat|buffer)_load\w*)\b"
)


def assembly_stores(template: str) -> set[str] | None:
    """The operands that inline assembly stores through, by number or name. None if that is not known."""
    text = template.replace("\\n", " ").replace("\\t", " ")
    stores = {
        operand.strip("[]") for pattern in (_PTX_STORE, _AMD_STORE) for operand in pattern.findall(text)
    }
    return stores if stores or _PTX_LOAD.search(text) else None

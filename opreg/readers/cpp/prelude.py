"""What PyTorch's headers and the compiler define, as far as registering goes."""

from functools import cache

from opreg.readers.cpp.scanning import ScannedFile

# The reader knows what these do, so they are never expanded, whoever defines them.
BLOCK_MACROS = {
    f"{abi}TORCH_LIBRARY{suffix}": kind
    for abi in ("", "STABLE_")
    for suffix, kind in (("", "DEF"), ("_FRAGMENT", "FRAGMENT"), ("_IMPL", "IMPL"))
}
# Many projects define these as the plain macro, in a header that their build tool generates.
EXPANDING_MACROS = {f"{name}_EXPAND": name for name in BLOCK_MACROS}
KNOWN_MACROS = frozenset(
    {
        *BLOCK_MACROS,
        "MAKE_TORCH_LIBRARY",
        "MAKE_TORCH_LIBRARY_IMPL",
        "TORCH_BOX",
        "TORCH_FN",
        "TORCH_SELECTIVE_CLASS",
        "TORCH_SELECTIVE_NAME",
        "TORCH_SELECTIVE_SCHEMA",
    }
)

_COMMON = """
#define __cplusplus __cplusplus
#define HAS_PT2_COMPLIANT_TAG
#define HAS_IMPL_ABSTRACT_PYSTUB
#define C10_CONCATENATE_IMPL(left, right) left##right
#define C10_CONCATENATE(left, right) C10_CONCATENATE_IMPL(left, right)
#define C10_STRINGIZE_IMPL(code) #code
#define C10_STRINGIZE(code) C10_STRINGIZE_IMPL(code)
#define C10_MACRO_EXPAND(code) code
#define C10_EXPAND_MSVC_WORKAROUND(code) code
#define C10_ANONYMOUS_VARIABLE(stem) stem
#define C10_DIAGNOSTIC_PUSH_AND_IGNORED_IF_DEFINED(warning)
#define C10_DIAGNOSTIC_POP()
#define C10_UID 0
#define _Pragma(text)
#define KERNEL1(device, op, policy) m.impl("aten::" #op, &::at::autocast::policy);
#define KERNEL2(device, op, overload, policy) m.impl("aten::" #op "." #overload, &::at::autocast::policy);
#define KERNEL_BY_COUNT(a, b, c, chosen, ...) chosen
#define KERNEL(device, ...) KERNEL_BY_COUNT(__VA_ARGS__, KERNEL2, KERNEL1, )(device, __VA_ARGS__)
#define KERNEL_DIFFERENT_REDISPATCH_SIGNATURE(device, function, name, signature, inner, policy) \\
    m.impl("aten::" name, &::at::autocast::policy);
"""
_AUTOCAST = """
#define KERNEL_{0}(...) KERNEL({0}, __VA_ARGS__)
#define KERNEL_DIFFERENT_REDISPATCH_SIGNATURE_{0}(...) KERNEL_DIFFERENT_REDISPATCH_SIGNATURE({0}, __VA_ARGS__)
"""
_AUTOCAST_DEVICES = ("CPU", "CUDA", "MAIA", "MPS", "MTIA", "PRIVATEUSEONE", "XPU")


@cache
def prelude() -> ScannedFile:
    return ScannedFile("<PyTorch>", _COMMON + "".join(map(_AUTOCAST.format, _AUTOCAST_DEVICES)), exists=False)

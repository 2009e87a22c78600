"""What to write instead, for the spellings that people bring along from C++ and Python."""

_TYPE_SPELLINGS = {
    "`int` or `SymInt`": ("int64_t", "int32_t", "int64", "int32", "size_t", "long", "Int"),
    "`float`, which is a C++ double": ("double", "float32", "float64", "Float", "SymFloat"),
    "`str`": ("string", "string_view", "String"),
    "`bool`": ("boolean", "Bool"),
    "`Tensor`": ("tensor", "torch.Tensor", "at.Tensor"),
    "`Scalar`": ("Number", "number"),
    "`ScalarType`": ("dtype", "torch.dtype", "Dtype"),
    "`Device`": ("device", "torch.device"),
    "`int[]`": ("IntArrayRef", "IntList", "torch.Size"),
    "`SymInt[]`": ("SymIntArrayRef",),
    "`Tensor[]`": ("TensorList",),
    "a list as `int[]`": ("List", "list", "Sequence", "vector", "ArrayRef"),
    "an optional as `Tensor?`": ("Optional", "optional"),
    "a tuple as `(Tensor, int)`": ("Tuple", "tuple"),
    "a dictionary as `Dict(str, int)`": ("dict",),
    "`()` for an operator that returns nothing": ("void",),
    "the type without `const` or `&`": ("const",),
    "the schema's type, without a C++ namespace": ("at", "c10", "std", "torch"),
}
TYPE_ADVICE = {wrong: f"write {right}" for right, wrongs in _TYPE_SPELLINGS.items() for wrong in wrongs}

DEFAULT_ADVICE = {
    "true": "write `True`",
    "false": "write `False`",
    **dict.fromkeys(("none", "null", "NULL", "nullptr", "nullopt"), "write `None`"),
    **dict.fromkeys(("inf", "nan"), "use an optional, `float? x=None`, and choose the value in the kernel"),
    **dict.fromkeys(("c10", "std"), "write `None` for an absent optional"),
    "torch": "write a dtype without `torch.`",
}

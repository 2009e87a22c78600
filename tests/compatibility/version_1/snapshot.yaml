# The operator registrations of PyTorch 2.16.0+cu132, as `opreg snapshot` recorded them, cut down to a few.
# The facts are those of PyTorch (https://pytorch.org, BSD-3-Clause licence) and of what was imported.
version: 1
snapshot:
  torch: 2.16.0+cu132
  keys:
    backends: [CPU, CUDA, HIP, XLA, MPS, IPU, XPU, HPU, VE, Lazy, MTIA, MAIA, PrivateUse1, PrivateUse2, PrivateUse3, Meta]
    functionalities: [Dense, FPGA, Vulkan, Metal, Quantized, CustomRNGKeyId, MkldnnCPU, Sparse, SparseCsr, NestedTensor, BackendSelect, Fake, Python, FuncTorchDynamicLayerBackMode, Functionalize, Conjugate, Negative, ZeroTensor, ADInplaceOrView, AutogradOther, AutogradFunctionality, AutogradNestedTensor, Tracer, AutocastCPU, AutocastMTIA, AutocastMAIA, AutocastXPU, AutocastIPU, AutocastHPU, AutocastXLA, AutocastMPS, AutocastCUDA, AutocastPrivateUse1, FuncTorchBatched, BatchedNestedTensor, FuncTorchVmapMode, Batched, VmapMode, FuncTorchGradWrapper, DeferredInit, PythonTLSSnapshot, FuncTorchDynamicLayerFrontMode, TESTING_ONLY_GenericWrapper, TESTING_ONLY_GenericMode, PreDispatch, PythonDispatcher]
    per_backend:
      Dense: ''
      Quantized: Quantized
      Sparse: Sparse
      SparseCsr: SparseCsr
      NestedTensor: NestedTensor
      AutogradFunctionality: Autograd
    aliases:
      Autograd: [AutogradOther, AutogradCPU, AutogradCUDA, AutogradHIP, AutogradXLA, AutogradMPS, AutogradIPU, AutogradXPU, AutogradHPU, AutogradVE, AutogradLazy, AutogradMTIA, AutogradMAIA, AutogradPrivateUse1, AutogradPrivateUse2, AutogradPrivateUse3, AutogradMeta, AutogradNestedTensor]
      CompositeImplicitAutograd: [CPU, CUDA, HIP, XLA, MPS, IPU, XPU, HPU, VE, Lazy, MTIA, MAIA, PrivateUse1, PrivateUse2, PrivateUse3, Meta, FPGA, Vulkan, Metal, QuantizedCPU, QuantizedCUDA, QuantizedHIP, QuantizedXLA, QuantizedMPS, QuantizedIPU, QuantizedXPU, QuantizedHPU, QuantizedVE, QuantizedLazy, QuantizedMTIA, QuantizedMAIA, QuantizedPrivateUse1, QuantizedPrivateUse2, QuantizedPrivateUse3, QuantizedMeta, CustomRNGKeyId, MkldnnCPU, SparseCPU, SparseCUDA, SparseHIP, SparseXLA, SparseMPS, SparseIPU, SparseXPU, SparseHPU, SparseVE, SparseLazy, SparseMTIA, SparseMAIA, SparsePrivateUse1, SparsePrivateUse2, SparsePrivateUse3, SparseMeta, SparseCsrCPU, SparseCsrCUDA, SparseCsrHIP, SparseCsrXLA, SparseCsrMPS, SparseCsrIPU, SparseCsrXPU, SparseCsrHPU, SparseCsrVE, SparseCsrLazy, SparseCsrMTIA, SparseCsrMAIA, SparseCsrPrivateUse1, SparseCsrPrivateUse2, SparseCsrPrivateUse3, SparseCsrMeta, NestedTensorCPU, NestedTensorCUDA, NestedTensorHIP, NestedTensorXLA, NestedTensorMPS, NestedTensorIPU, NestedTensorXPU, NestedTensorHPU, NestedTensorVE, NestedTensorLazy, NestedTensorMTIA, NestedTensorMAIA, NestedTensorPrivateUse1, NestedTensorPrivateUse2, NestedTensorPrivateUse3, NestedTensorMeta, AutogradOther, AutogradCPU, AutogradCUDA, AutogradHIP, AutogradXLA, AutogradMPS, AutogradIPU, AutogradXPU, AutogradHPU, AutogradVE, AutogradLazy, AutogradMTIA, AutogradMAIA, AutogradPrivateUse1, AutogradPrivateUse2, AutogradPrivateUse3, AutogradMeta, AutogradNestedTensor]
      FuncTorchBatchedDecomposition: [FuncTorchBatched]
      CompositeImplicitAutogradNestedTensor: [NestedTensorCPU, NestedTensorCUDA, NestedTensorHIP, NestedTensorXLA, NestedTensorMPS, NestedTensorIPU, NestedTensorXPU, NestedTensorHPU, NestedTensorVE, NestedTensorLazy, NestedTensorMTIA, NestedTensorMAIA, NestedTensorPrivateUse1, NestedTensorPrivateUse2, NestedTensorPrivateUse3, NestedTensorMeta, AutogradNestedTensor]
      CompositeExplicitAutograd: [CPU, CUDA, HIP, XLA, MPS, IPU, XPU, HPU, VE, Lazy, MTIA, MAIA, PrivateUse1, PrivateUse2, PrivateUse3, Meta, FPGA, Vulkan, Metal, QuantizedCPU, QuantizedCUDA, QuantizedHIP, QuantizedXLA, QuantizedMPS, QuantizedIPU, QuantizedXPU, QuantizedHPU, QuantizedVE, QuantizedLazy, QuantizedMTIA, QuantizedMAIA, QuantizedPrivateUse1, QuantizedPrivateUse2, QuantizedPrivateUse3, QuantizedMeta, CustomRNGKeyId, MkldnnCPU, SparseCPU, SparseCUDA, SparseHIP, SparseXLA, SparseMPS, SparseIPU, SparseXPU, SparseHPU, SparseVE, SparseLazy, SparseMTIA, SparseMAIA, SparsePrivateUse1, SparsePrivateUse2, SparsePrivateUse3, SparseMeta, SparseCsrCPU, SparseCsrCUDA, SparseCsrHIP, SparseCsrXLA, SparseCsrMPS, SparseCsrIPU, SparseCsrXPU, SparseCsrHPU, SparseCsrVE, SparseCsrLazy, SparseCsrMTIA, SparseCsrMAIA, SparseCsrPrivateUse1, SparseCsrPrivateUse2, SparseCsrPrivateUse3, SparseCsrMeta]
      CompositeExplicitAutogradNonFunctional: [CPU, CUDA, HIP, MPS, IPU, XPU, HPU, VE, MTIA, MAIA, PrivateUse1, PrivateUse2, PrivateUse3, Meta, FPGA, Vulkan, Metal, QuantizedCPU, QuantizedCUDA, QuantizedHIP, QuantizedMPS, QuantizedIPU, QuantizedXPU, QuantizedHPU, QuantizedVE, QuantizedMTIA, QuantizedMAIA, QuantizedPrivateUse1, QuantizedPrivateUse2, QuantizedPrivateUse3, QuantizedMeta, CustomRNGKeyId, MkldnnCPU, SparseCsrCPU, SparseCsrCUDA, SparseCsrHIP, SparseCsrMPS, SparseCsrIPU, SparseCsrXPU, SparseCsrHPU, SparseCsrVE, SparseCsrMTIA, SparseCsrMAIA, SparseCsrPrivateUse1, SparseCsrPrivateUse2, SparseCsrPrivateUse3, SparseCsrMeta]
    autograd_backends:
      AutogradOther: [FPGA, Vulkan, Metal, QuantizedCPU, QuantizedCUDA, QuantizedHIP, QuantizedXLA, QuantizedMPS, QuantizedIPU, QuantizedXPU, QuantizedHPU, QuantizedVE, QuantizedLazy, QuantizedMTIA, QuantizedMAIA, QuantizedPrivateUse1, QuantizedPrivateUse2, QuantizedPrivateUse3, QuantizedMeta, CustomRNGKeyId, MkldnnCPU, SparseCPU, SparseCUDA, SparseHIP, SparseXLA, SparseMPS, SparseIPU, SparseXPU, SparseHPU, SparseVE, SparseLazy, SparseMTIA, SparseMAIA, SparsePrivateUse1, SparsePrivateUse2, SparsePrivateUse3, SparseMeta, SparseCsrCPU, SparseCsrCUDA, SparseCsrHIP, SparseCsrXLA, SparseCsrMPS, SparseCsrIPU, SparseCsrXPU, SparseCsrHPU, SparseCsrVE, SparseCsrLazy, SparseCsrMTIA, SparseCsrMAIA, SparseCsrPrivateUse1, SparseCsrPrivateUse2, SparseCsrPrivateUse3, SparseCsrMeta]
      AutogradCPU: [CPU]
      AutogradCUDA: [CUDA]
      AutogradHIP: []
      AutogradXLA: [XLA]
      AutogradMPS: [MPS]
      AutogradIPU: [IPU]
      AutogradXPU: [XPU]
      AutogradHPU: [HPU]
      AutogradVE: []
      AutogradLazy: [Lazy]
      AutogradMTIA: []
      AutogradMAIA: [MAIA]
      AutogradPrivateUse1: [PrivateUse1]
      AutogradPrivateUse2: [PrivateUse2]
      AutogradPrivateUse3: [PrivateUse3]
      AutogradMeta: [Meta]
      AutogradNestedTensor: [NestedTensorCPU, NestedTensorCUDA, NestedTensorHIP, NestedTensorXLA, NestedTensorMPS, NestedTensorIPU, NestedTensorXPU, NestedTensorHPU, NestedTensorVE, NestedTensorLazy, NestedTensorMTIA, NestedTensorMAIA, NestedTensorPrivateUse1, NestedTensorPrivateUse2, NestedTensorPrivateUse3, NestedTensorMeta]
    included: [BackendSelect, ADInplaceOrView]
    excluded: [AutocastCPU, AutocastMTIA, AutocastMAIA, AutocastXPU, AutocastIPU, AutocastHPU, AutocastXLA, AutocastMPS, AutocastCUDA, AutocastPrivateUse1]
  rules:
    refreshed_by:
      AutogradOther: [Dense, FPGA, Vulkan, Metal, Quantized, CustomRNGKeyId, MkldnnCPU, Sparse, SparseCsr, HIP, VE, QuantizedHIP, QuantizedVE, SparseHIP, SparseVE, SparseCsrHIP, SparseCsrVE]
      AutogradCPU: [CPU, QuantizedCPU, SparseCPU, SparseCsrCPU]
      AutogradCUDA: [CUDA, QuantizedCUDA, SparseCUDA, SparseCsrCUDA]
      AutogradXLA: [XLA, QuantizedXLA, SparseXLA, SparseCsrXLA]
      AutogradMPS: [MPS, QuantizedMPS, SparseMPS, SparseCsrMPS]
      AutogradIPU: [IPU, QuantizedIPU, SparseIPU, SparseCsrIPU]
      AutogradXPU: [XPU, QuantizedXPU, SparseXPU, SparseCsrXPU]
      AutogradHPU: [HPU, QuantizedHPU, SparseHPU, SparseCsrHPU]
      AutogradLazy: [Lazy, QuantizedLazy, SparseLazy, SparseCsrLazy]
      AutogradMTIA: [MTIA, QuantizedMTIA, SparseMTIA, SparseCsrMTIA]
      AutogradMAIA: [MAIA, QuantizedMAIA, SparseMAIA, SparseCsrMAIA]
      AutogradPrivateUse1: [PrivateUse1, QuantizedPrivateUse1, SparsePrivateUse1, SparseCsrPrivateUse1]
      AutogradPrivateUse2: [PrivateUse2, QuantizedPrivateUse2, SparsePrivateUse2, SparseCsrPrivateUse2]
      AutogradPrivateUse3: [PrivateUse3, QuantizedPrivateUse3, SparsePrivateUse3, SparseCsrPrivateUse3]
      AutogradMeta: [Meta, QuantizedMeta, SparseMeta, SparseCsrMeta]
    inert_aliases: []
    mask_sees_thread: true
    replaceable_fallbacks: [AutogradPrivateUse1]
    quiet_overrides: [MTIA, Meta]
    grammar: [SymBool, enum.Enum, torch._C.Generator, torch._library.opaque_object.OpaqueStr, torch.distributed.distributed_c10d.ProcessGroup, float8_e8m0fnu, float4_e2m1fn_x2, bcomplex32, float8_e5m3fnu, dtype-defaults]
    tags: [core, cudagraph_unsafe, data_dependent_output, dynamic_output_shape, flexible_layout, generated, inplace, inplace_view, maybe_aliasing_or_mutating, needs_contiguous_strides, needs_exact_strides, needs_fixed_stride_order, nondeterministic_bitwise, nondeterministic_seeded, out, out_variant, pointwise, pt2_compliant_tag, reduction, view_copy]
    checked_tags: [inplace, out]
    python_overrides: true
    unnamed_in_python: [QuantizedHIP, QuantizedXLA, QuantizedMPS, QuantizedIPU, QuantizedHPU, QuantizedVE, QuantizedLazy, QuantizedMTIA, QuantizedMAIA, QuantizedPrivateUse2, QuantizedPrivateUse3, QuantizedMeta, SparseXLA, SparseIPU, SparseHPU, SparseLazy, SparseMTIA, SparseMAIA, SparsePrivateUse2, SparsePrivateUse3, SparseCsrXLA, SparseCsrIPU, SparseCsrHPU, SparseCsrLazy, SparseCsrMTIA, SparseCsrMAIA, SparseCsrPrivateUse2, SparseCsrPrivateUse3, NestedTensorHIP, NestedTensorXLA, NestedTensorMPS, NestedTensorIPU, NestedTensorVE, NestedTensorLazy, NestedTensorMTIA, NestedTensorMAIA, NestedTensorPrivateUse2, NestedTensorPrivateUse3, AutogradHIP, AutogradVE, AutogradMTIA, AutogradMAIA]
    disabled_hooks_run: false
    modes_prefer_backend: true
  layers: [{imports: [torch], libraries: 3, inconsistent: []}, {imports: [added], libraries: 1, inconsistent: ['added::g']}]
libraries:
- kind: def
  namespace: aten
  source: build/aten/src/ATen/RegisterSchema.cpp:6
  ops:
  - {schema: sin(Tensor self) -> Tensor, tags: [core, pointwise, pt2_compliant_tag], structured_delegate: 'aten::sin.out'}
- kind: impl
  namespace: _
  key: BackendSelect
  source: aten/src/ATen/core/BackendSelectFallbackKernel.cpp:3
  fallback: fallthrough
- kind: impl
  namespace: _
  key: ADInplaceOrView
  source: aten/src/ATen/core/VariableFallbackKernel.cpp:103
  fallback: fallthrough
- kind: fragment
  namespace: added
  source: added.py:2
  ops:
  - g(Tensor($0! -> ) x) -> ()

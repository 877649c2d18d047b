unwind_sources = files(
  'binary.c',
  'cfi.c',
  'expression.c',
  'frame_depth.c',
  'frame_state.c',
  'frame_table.c',
  'inference.c',
  'trial.c',
  'unwinder.c',
  architecture / 'frame_code.c',
  architecture / 'stock_code.c',
)

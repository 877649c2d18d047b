unwind_sources = files(
  'binary.c',
  'cfi.c',
  'expression.c',
  'frame_depth.c',
  'frame_table.c',
  'inference.c',
  'linkage.c',
  'trial.c',
  'trial_state.c',
  'unwinder.c',
  architecture / 'frame_code.c',
  architecture / 'stock_code.c',
)

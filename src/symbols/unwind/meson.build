unwind_sources = files(
  'binary.c',
  'cfi.c',
  'expression.c',
  'frame_code.c',
  'frame_table.c',
  'stock_code.c',
  'unwinder.c',
)

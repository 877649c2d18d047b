unwind_sources = files('binary.c', 'cfi.c', 'expression.c', 'stock_code.c', 'unwinder.c')

unwind_sources = files('binary.c', 'cfi.c', 'expression.c', 'unwinder.c')

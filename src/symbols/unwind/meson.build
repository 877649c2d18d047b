unwind_sources = []

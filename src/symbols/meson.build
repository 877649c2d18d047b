libelf = dependency('libelf')
libdw = dependency('libdw', version: '>= 0.188')

subdir('unwind')

symbols_dependencies = [
  base,
  libelf,
  libdw,
  xxhash,
  dependency('libzstd'),
  dependency('zlib'),
  dependency('liblzma'),
  # Their headers only: the libraries are loaded when they are asked for.
  dependency('capstone').partial_dependency(compile_args: true),
  dependency('libdebuginfod').partial_dependency(compile_args: true),
  compiler.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  compiler.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
]

symbols_sources = files(
  'accesses.c',
  'accesses/outline.c',
  'accesses/plan.c',
  'accesses/resolve.c',
  'accesses/step.c',
  'accesses/stride.c',
  'answers.c',
  'cache.c',
  'code/arm64_stub.c',
  'code/operation.c',
  'code_index.c',
  'code_map.c',
  'data_name.c',
  'debug_search.c',
  'debuginfod.c',
  'demangle.c',
  'disassembly.c',
  'disassembly_arm64.c',
  'dwarf/catalog.c',
  'dwarf/debug_info.c',
  'dwarf/frame_name.c',
  'dwarf/frame_variables.c',
  'dwarf/global_name.c',
  'dwarf/identity.c',
  'dwarf/line_header.c',
  'dwarf/line_table.c',
  'dwarf/location.c',
  'dwarf/package.c',
  'dwarf/sections.c',
  'dwarf/sequence.c',
  'dwarf/source_path.c',
  'dwarf/split.c',
  'dwarf/type_path.c',
  'dwarf/types.c',
  'dwarf/unit.c',
  'dwarf/value.c',
  'dwarf/walk.c',
  'eh_frame.c',
  'elf_file.c',
  'environment.c',
  'loops/atomic_word.c',
  'loops/machine.c',
  'loops/paths.c',
  'loops/value.c',
  'needed_libraries.c',
  'plt.c',
  'polling.c',
  'probe_places.c',
  'range_table.c',
  'string_table.c',
  'symbol_table.c',
  'symbolizer.c',
)

if architecture == 'arm64'
  symbols_sources += files('code/arm64.c', 'code/arm64_access.c', 'code/arm64_arithmetic.c')
else
  symbols_sources += files('code/x86_64.c')
endif

symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    symbols_sources + unwind_sources,
    dependencies: symbols_dependencies,
  ),
  dependencies: symbols_dependencies,
)

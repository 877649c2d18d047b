glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
xxhash = dependency('libxxhash')

base = declare_dependency(
  link_with: static_library(
    'base',
    ['error.c', 'pair_map.c', 'text.c', 'units.c'],
    include_directories: source_root,
    dependencies: glib,
  ),
  include_directories: source_root,
  dependencies: [glib, compiler.find_library('m')],
)

project(
  'weft',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

architectures = {'x86_64': 'x86_64', 'aarch64': 'arm64'}
assert(host_machine.cpu_family() in architectures, 'Weft runs only on x86-64 and arm64')
architecture = architectures[host_machine.cpu_family()]

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  '-fno-semantic-interposition', # lets a library inline its own public functions
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  language: 'c',
)

# Each folder is a library that sees only the folders before it.
source_root = include_directories('src')
subdir('src/base')
subdir('src/symbols')
subdir('src/runtimes')
subdir('src/recording')
subdir('src/ingest')
subdir('src/collect')
subdir('src/model')
subdir('src/analysis')
subdir('src/query')
subdir('src/output')
if get_option('viewer').disabled()
  server = declare_dependency()
else
  subdir('viewer')
  subdir('src/server')
endif
subdir('src/cli')
subdir('tests/unit')
subdir('bench')

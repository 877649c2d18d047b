cmocka = dependency('cmocka', required: false, disabler: true)

workloads = declare_dependency(
  compile_args: '-DWORKLOADS="@0@"'.format(meson.project_source_root() / 'tests/workloads'),
)

# name: the folders that test_NAME.c needs
unit_tests = {
  'ordering': collect,
  'load': collect,
  'ledger': collect,
  'recording': [recording, zstd, xxhash],
  'model': [query, xxhash],
  'names': [model],
  'query': [query, xxhash],
  'account': [query, xxhash],
  'core_time': [query, xxhash],
  'sharing': [query, xxhash],
  'prediction': [query, xxhash],
  'sheet': [query, xxhash],
  'flame': [query, xxhash],
  'timeline': [query, xxhash],
  'output': [output, xxhash, dependency('jansson')],
  'accesses': [symbols, workloads],
  'data_names': [
    symbols,
    declare_dependency(compile_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'data_names')),
  ],
  'demangle': [symbols],
  'disassembly': [symbols],
  'few_registers': [symbols, workloads],
  'polling': [symbols, workloads],
  'symbol_cache': [symbols],
  'symbolizer': [symbols],
}

foreach name, dependencies : unit_tests
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    dependencies: [cmocka, dependencies],
    build_by_default: false,
  )
  test(name, program, protocol: 'tap', env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'}, timeout: 120)
endforeach

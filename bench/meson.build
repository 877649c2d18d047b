# The programs of the benchmarks. The viewer's tests use the second too.
executable('decode', 'decode.c', dependencies: recording, build_by_default: false)
executable(
  'synthesize',
  'synthesize.c',
  'synthesize_code.c',
  'synthesize_machine.c',
  'synthesize_maker.c',
  'synthesize_server.c',
  'synthesize_turns.c',
  'synthesize_wide.c',
  dependencies: recording,
)

# It is loaded into any program, so it needs no library, and is never built with sanitizers.
sampler = shared_module(
  'sampler',
  ['sampler/hooks.c', 'sampler/ticker.c'],
  name_prefix: '',
  include_directories: source_root,
  gnu_symbol_visibility: 'hidden',
  c_args: ['-ffreestanding', '-fno-stack-protector'] + (
    host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : []
  ),
  link_args: ['-nostdlib', '-Wl,-z,now', '-Wl,--strip-debug'],
  override_options: ['b_sanitize=none', 'b_lto=false', 'b_coverage=false', 'optimization=2'],
)
sampler_stamp = custom_target(
  input: sampler,
  output: 'sampler_stamp.h',
  command: ['sh', '-c', 'echo "/* $(cksum <"$0") */"', '@INPUT@'],
  capture: true,
)

user_collector = static_library(
  'user_collector',
  [
    'collector.c',
    'hunt.c',
    'kernel_time.c',
    'ledger.c',
    'moves.c',
    'omissions.c',
    'open_files.c',
    'perf_follower.c',
    'preload.c',
    'proc_follower.c',
    'registers.c',
    'roster.c',
    'samples.c',
    'script.c',
    'sighting.c',
    'story.c',
    'switches.c',
    'thread_files.c',
    sampler_stamp,
  ],
  c_args: '-Wa,-I' + meson.current_build_dir(),
  dependencies: ingest,
)

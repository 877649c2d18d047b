clang = find_program('clang', native: true)
bpftool = find_program('bpftool', dirs: ['/usr/sbin', '/sbin'], native: true)
libbpf = dependency('libbpf', version: '>= 1.1')
multiarch = run_command(compiler.cmd_array(), '-print-multiarch', check: false).stdout().strip()

probes_object = custom_target(
  input: 'kernel/probes.bpf.c',
  output: 'probes.bpf.o',
  depfile: 'probes.bpf.d',
  command: [
    clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall',
    get_option('werror') ? ['-Werror'] : [],
    '-I' + meson.project_source_root() / 'src',
    '-I' + libbpf.get_variable('includedir'),
    '-I' + meson.get_external_property('sys_root', '') + '/usr/include' / multiarch,
    '-D__TARGET_ARCH_' + architecture,
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
# Linking drops the DWARF, which the kernel has no use for.
probes_linked = custom_target(
  input: probes_object,
  output: 'probes.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
probes_skeleton = custom_target(
  input: probes_linked,
  output: 'probes.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'probes'],
  capture: true,
)

subdir('user')

collect = declare_dependency(
  link_with: static_library(
    'collect',
    [
      'attach.c',
      'caller.c',
      'cgroup.c',
      'cgroup_mounts.c',
      'code_files.c',
      'collector.c',
      'control.c',
      'descriptors.c',
      'facilities.c',
      'following.c',
      'group.c',
      'keeper.c',
      'idle.c',
      'kernel/collector.c',
      'kernel/decoder.c',
      'kernel/file_name.c',
      'kernel/heap_probes.c',
      'kernel/loader.c',
      'launch.c',
      'load.c',
      'machine.c',
      'output_file.c',
      'perf_rings.c',
      'priority.c',
      'process_status.c',
      'quotas.c',
      'run_facts.c',
      'session.c',
      'side_band.c',
      'signals.c',
      'socket_name.c',
      'surroundings.c',
      'timers.c',
      'topology.c',
      'trimmer.c',
      'watcher.c',
      'watchpoints.c',
      probes_skeleton,
    ],
    link_whole: user_collector,
    dependencies: [ingest, libbpf],
  ),
  dependencies: ingest,
)

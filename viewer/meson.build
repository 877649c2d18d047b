if not import('fs').is_dir('node_modules')
  error('run `npm ci` in viewer/, as scripts/build does, or configure with -Dviewer=disabled')
endif

viewer_folder = meson.current_build_dir()
viewer_stamp = custom_target(
  input: 'build.js',
  output: 'viewer_stamp.h',
  depfile: 'viewer_stamp.d',
  command: [find_program('node'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)

weft = executable(
  'weft',
  [
    'ctl.c',
    'doctor.c',
    'input.c',
    'main.c',
    'message.c',
    'progress.c',
    'record.c',
    'report.c',
    'view.c',
  ],
  dependencies: [collect, model, query, output, server],
  install: true,
)

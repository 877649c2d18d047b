weft = executable(
  'weft',
  ['main.c', 'message.c', 'progress.c', 'record.c', 'report.c'],
  dependencies: [collect, model, query, output],
  install: true,
)

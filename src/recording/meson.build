zstd = dependency('libzstd')

recording = declare_dependency(
  link_with: static_library(
    'recording',
    [
      'batch.c',
      'reader.c',
      'renumbering.c',
      'schema.c',
      'table_decoder.c',
      'table_encoder.c',
      'validator.c',
      'writer.c',
    ],
    dependencies: [base, zstd, xxhash, dependency('threads')],
  ),
  dependencies: base,
)

analysis = declare_dependency(
  link_with: static_library(
    'analysis',
    [
      'account.c',
      'blame.c',
      'cause.c',
      'deadlock.c',
      'explain_objects.c',
      'explain_waste.c',
      'explain_work.c',
      'finding.c',
      'hold_site.c',
      'holders.c',
      'places.c',
      'prediction.c',
      'replay.c',
      'verdict.c',
      'workers.c',
    ],
    dependencies: model,
  ),
  dependencies: model,
)

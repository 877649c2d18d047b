# The programs of bench/analysis, which builds them.
foreach name : ['decode', 'synthesize']
  executable(name, name + '.c', dependencies: recording, build_by_default: false)
endforeach

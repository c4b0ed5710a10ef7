- id: transpile
  name: ports are up to date
  description: Fails if porting would change a file. Give the folder and targets in `args`.
  entry: transpile --diff
  args: ["."]
  language: python
  files: \.(cu|cuh|h|hpp|py|cl|hip|metal|toml)$
  pass_filenames: false

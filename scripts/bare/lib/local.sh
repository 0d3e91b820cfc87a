# shellcheck shell=bash disable=SC2154
# The bare scripts' local engine. Tasks run one after another, and OUTPUT is one file.

partial_output=''

open_engine() {
  local file
  ((${#settings[@]} == 0)) || exit_with_usage '-D requires --engine hadoop'
  local_input=$(resolve_path "$input_path") output_file=$(resolve_path "$output_path")
  datasets=$temp_directory/datasets
  [[ $input_path == - || -e $local_input ]] || exit_with_error 74 "the input $input_path does not exist"
  [[ $output_path != - ]] || return 0
  [[ ! -d $output_file ]] || exit_with_error 2 "the output $output_path is a directory"
  while IFS= read -rd '' file; do
    [[ ! -f $file || ! $file -ef $output_file ]] || exit_with_error 2 "the output $output_path is also an input"
  done < <(list_input_files "$local_input")
  # A device, a pipe or a symbolic link is written through. A file is replaced by a rename.
  if [[ ! -L $output_file && (-f $output_file || ! -e $output_file) ]]; then
    partial_output=${output_file%/*}/.${temp_directory##*/}
    : 2>/dev/null >"$partial_output" || exit_with_error 74 "cannot create a file in the directory of $output_path"
  fi
}

close_engine() {
  [[ -z $partial_output ]] || rm -f "$partial_output"
}

# Cuts the file into one range of lines for each reducer.
store_dataset() {
  mkdir -p "$datasets/$1"
  : >"$datasets/$1/part-00000"
  directory=$datasets/$1 awk -v line_count="$(wc -l <"$2")" -v split_count="$reducers" '
    NR > end { close(part); part = sprintf("%s/part-%05d", ENVIRON["directory"], i++); end = i * line_count / split_count }
    { print > part }' <"$2"
}

print_dataset() {
  cat "$datasets/$1"/part-*
}

# shellcheck disable=SC2086
run_job() {
  local file index
  for file in $files; do ln -s "../$file" .; done
  mkdir mapped shuffled reduced
  for file in "$datasets/$input"/part-*; do
    $mapper <"$file" | sort | ${combiner:-cat} >"mapped/${file##*/}"
  done
  # The partitioner: consecutive keys go to consecutive reducers. Appending "" keeps awk from equating 7 and 007.
  sort -m mapped/* | awk -F '\t' -v reducers="$reducers" '
    NR == 1 || $1 "" != key { key = $1 ""; part = "shuffled/" (key_count++ % reducers) }
    { print > part }'
  for ((index = 0; index < reducers; index++)); do
    : >>"shuffled/$index"
    printf -v file 'reduced/part-%05d' "$index"
    $reducer <"shuffled/$index" >"$file"
  done
  rm -rf "${datasets:?}/$output"
  mv reduced "$datasets/$output"
}

move_to_output() {
  print_dataset "$1" >"${partial_output:-$output_file}"
  [[ -z $partial_output ]] || mv -f "$partial_output" "$output_file"
}

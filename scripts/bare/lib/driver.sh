# shellcheck shell=bash disable=SC2034,SC2154
# What the bare scripts share: their arguments, their input, `run_round` and cleanup.
#
# A dataset is a named directory of part files. An engine, local.sh or hadoop.sh, defines:
#   open_engine, close_engine      check OUTPUT and set `local_input`; cancel the job and remove the datasets
#   store_dataset NAME FILE        copies a local file into a dataset
#   print_dataset NAME             writes a dataset's rows to standard output
#   run_job                        runs the round that `run_round` describes
#   move_to_output NAME            makes a dataset the OUTPUT
set -eo pipefail
export LC_ALL=C

library_directory=$(CDPATH='' cd -- "$(dirname "${BASH_SOURCE[0]}")" && pwd)
caller_directory=$PWD
engine=local reducers=1 settings=() input_options=() temp_directory='' round_pid=''

# exit_with_error STATUS MESSAGE
exit_with_error() {
  printf '%s: %s\n' "${0##*/}" "$2" >&2
  exit "$1"
}

print_usage() {
  echo "usage: $usage [--engine local|hadoop] [--reducers N] [-D KEY=VALUE] [INPUT_OPTION...]"
  echo "The input options, such as --columns, are those of the mappers; see \`deg2-map1 --help\`."
}

exit_with_usage() {
  exit_with_error 2 "$1"$'\n'"$(print_usage)"
}

# require_count OPTION VALUE
require_count() {
  [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || exit_with_usage "$1 expects a positive integer, not \"$2\""
}

resolve_path() {
  if [[ $1 == /* ]]; then printf '%s\n' "$1"; else printf '%s\n' "$caller_directory/$1"; fi
}

# parse_arguments NAMES ARGUMENT...: `--NAME VALUE` sets the variable NAME. In NAMES, NAME[] is an array and NAME! a flag.
parse_arguments() {
  local names=" engine reducers $1 " name
  shift
  # Passed on as input options, these would make a stage print text in place of the graph.
  for name; do
    case $name in
      -h | --help) print_usage && exit ;;
      -V | --version) exit_with_usage "unknown option $name" ;;
    esac
  done
  [[ -n $1 && -n $2 && $1 != -?* && $2 != -?* ]] || exit_with_usage 'expected INPUT and OUTPUT, before any option'
  input_path=$1 output_path=$2
  shift 2
  while (($#)); do
    case $1 in
      -D?*) set -- -D "${1#-D}" "${@:2}" ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    esac
    if [[ $1 =~ ^--[a-z_]+$ ]]; then name=${1#--}; else name=-; fi
    if [[ $1 == -D ]]; then
      [[ $2 == ?*=* ]] || exit_with_usage "-D expects KEY=VALUE, not \"$2\""
      settings+=(-D "$2")
      shift
    elif [[ $names == *" $name! "* ]]; then
      printf -v "$name" %s "$1"
    elif [[ $names == *" $name "* || $names == *" ${name}[] "* ]]; then
      [[ -n $2 && $2 != *$'\n'* ]] || exit_with_usage "$1 expects a value of one line"
      shift
      if [[ $names == *" $name "* ]]; then
        printf -v "$name" %s "$1"
      else
        eval "$name"'+=("$1")'
        # A further value is parsed as a repetition of the option.
        [[ $# == 1 || $2 == -[!0-9]* ]] || set -- "$1" "--$name" "${@:2}"
      fi
    else
      input_options+=("$1")
    fi
    shift
  done
  [[ $engine == local || $engine == hadoop ]] || exit_with_usage "--engine expects local or hadoop, not \"$engine\""
  require_count --reducers "$reducers"
}

# Loads the engine, and changes to a temporary directory that is removed on exit.
start_engine() {
  local directory directories
  # After PATH come the executables of the tarball or the checkout that holds this script.
  IFS=: read -ra directories <<<"$PATH"
  PATH=$(for directory in "${directories[@]}" "$library_directory"/../../../{bin,target/release}; do
    resolve_path "$directory"
  done | paste -s -d : -)
  command -v deg2-map1 >/dev/null || exit_with_error 127 "hoprank's stages, such as deg2-map1, are not on PATH"
  # shellcheck source=/dev/null
  source "$library_directory/$engine.sh"
  trap clean_up EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
  TMPDIR=$(resolve_path "${TMPDIR:-/tmp}")
  temp_directory=$(mktemp -d "$TMPDIR/hoprank-bare.XXXXXXXXXX")
  cd "$temp_directory"
  open_engine
}

clean_up() {
  set +e
  trap '' HUP INT TERM PIPE
  if [[ -n $round_pid ]]; then
    kill -- "-$round_pid"
    wait "$round_pid"
  fi 2>/dev/null
  close_engine
  cd / && rm -rf "$temp_directory"
}

# decode_input STAGE FILE: converts INPUT to records that can be split at any line. STAGE reads each input file whole,
# because only its first split would have the header, and a later split may resemble another format.
decode_input() {
  local file decode=("$1" --decode "${input_options[@]}")
  if [[ $input_path == - ]]; then
    "${decode[@]}"
  else
    list_input_files "$local_input" >input-files
    while IFS= read -rd '' file; do
      "${decode[@]}" <"$file" || exit_with_error $? "$1 failed on $input_path${file#"$local_input"}"
    done <input-files
  fi >"$2"
  [[ -s $2 ]] || exit_with_error 65 "the input $input_path has no edges"
}

# Prints a file's path, or those under a directory, each ended by NUL. It skips what the launcher skips: names that start
# with `.`, or with `_` and have no `=`.
list_input_files() {
  if [[ -d $1 ]]; then
    find -L "$1" -mindepth 1 \( -name '.*' -o -name '_*' ! -name '*=*' \) -prune -o -type f -print0
  else
    printf '%s\0' "$1"
  fi
}

# run_round -input DATASET -output DATASET -mapper COMMAND [-combiner COMMAND] -reducer COMMAND [-files 'FILE...']
#
# Runs one MapReduce round, which replaces the output dataset. A command is split at spaces and gets no shell. It sees
# the side files, which are in the current directory, under their own names.
run_round() {
  local input='' output='' mapper='' combiner='' reducer='' files='' status=0
  while (($#)); do
    printf -v "${1#-}" %s "$2"
    shift 2
  done
  rm -rf job
  mkdir job
  # In its own process group the round can be killed whole, and `wait` lets a trap run at once.
  set -m
  (cd job && run_job) </dev/null &
  round_pid=$!
  set +m
  wait "$round_pid" || status=$?
  round_pid=''
  ((status == 0)) || exit_with_error "$status" "the round \`$mapper | ${combiner:+$combiner | }$reducer\` failed"
}

# publish_dataset NAME
publish_dataset() {
  if [[ $output_path == - ]]; then print_dataset "$1"; else move_to_output "$1"; fi
}

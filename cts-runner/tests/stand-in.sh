#!/bin/sh
# Behaves like deqp-vk. Its cases are the lines of cases.txt, and the end of a case's name says what it does.
set -f
for argument; do
    case "$seen " in *" ${argument%%=*} "*) echo "Command line option '$argument' comes twice" >&2 && exit 255 ;; esac
    seen="$seen ${argument%%=*}"
    case $argument in
    --deqp-runmode=stdout-caselist) exec sed 's/^/TEST: /' cases.txt ;;
    --deqp-case=*) wanted=${argument#*=} ;;
    --deqp-caselist-file=*) wanted=$(cat "${argument#*=}") ;;
    --deqp-log-filename=*) log=${argument#*=} ;;
    esac
done
if grep -q broken "$VK_ICD_FILENAMES"; then
    echo 'FATAL ERROR: VK_ERROR_INCOMPATIBLE_DRIVER' >&2
    exit 1
fi
echo '#beginSession' >"$log"
if [ "$wanted" = dEQP-VK.info.device ]; then
    echo '<Text>deviceName: stand-in</Text>' >>"$log"
    exit
fi
echo $wanted >>starts.txt
case $wanted in *early_crash*) kill -KILL $$ ;; *refused*) echo 'FATAL ERROR: no data' && exit 1 ;; esac

for name in $wanted; do
    grep -qxF "$name" cases.txt || continue
    printf "\nTest case '%s'..\n" "$name"
    printf '#beginTestCaseResult %s\n<?xml version="1.0" encoding="UTF-8"?>\n<TestCaseResult>\n' "$name" >>"$log"
    echo '<Text>a &lt; b</Text>' >>"$log"
    case $name in
    *crash) kill -KILL $$ ;;
    *hang) touch hanging && exec sleep 600 ;;
    *unsupported) printf '  NotSupported (a reason\nin two lines)\n' ;;
    *noisy) yes 'a warning' | head -n 20000 >&2 && echo '  Pass (Pass)' ;;
    *flaky) if [ -e failed ]; then echo '  Pass (Pass)'; else touch failed && echo '  Fail (first time)'; fi ;;
    *fail)
        printf '<Image Name="Result" CompressionMode="PNG">\nAAEC\nAw==\n</Image>\n' >>"$log"
        printf '  Fail (wrong <pixels>\nin two lines)\n'
        ;;
    *) echo '  Pass (Pass)' ;;
    esac
    printf '</TestCaseResult>\n#endTestCaseResult\n' >>"$log"
done

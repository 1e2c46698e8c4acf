#!/bin/sh
# Passes if summary.md quotes the log, and every quote is a real line of it.
quotes=$(sed -n 's/^> //p' summary.md)
if [ -z "$quotes" ]; then
  echo "summary.md quotes no log line"
  exit 1
fi
if invented=$(printf '%s\n' "$quotes" | grep -Fxv -f service.log); then
  echo "not in service.log: $invented"
  exit 1
fi
echo "every quote is a line of service.log"

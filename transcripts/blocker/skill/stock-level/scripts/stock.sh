#!/bin/sh
set -e
units=$(stockctl count --article "$1")
echo "In stock: $units"

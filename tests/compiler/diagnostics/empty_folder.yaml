# file: README.md
Nothing yet.
#> warning[no-policy]: `.` holds no `.yaml`, `.yml`, `.json` or `.kq` file

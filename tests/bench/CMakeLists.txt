# The programs behind `./dev bench`.

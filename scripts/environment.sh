# Installs and activates the toolchain of environment.yml. Sourced by ./dev, which sets $root and $cache.

micromamba_release=2.9.0-0

# Prints a conda installer: the first on PATH, or else that release of micromamba, from its makers.
find_installer() {
  local name platform checksum program=$cache/micromamba-$micromamba_release
  for name in micromamba mamba conda "$program"; do
    command -v "$name" && return
  done
  case $(uname -m) in
    x86_64) platform=linux-64 checksum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3 ;;
    aarch64) platform=linux-aarch64 checksum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7 ;;
    *) give_up_on_installer "no checksum of micromamba is known for $(uname -m)"; return ;;
  esac

  echo "dev: downloading micromamba to $cache" >&2
  if ! curl -fsSL --connect-timeout 20 -o "$program.part" \
    "https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_release/micromamba-$platform"; then
    give_up_on_installer "could not download micromamba"
  elif [ "$(sha256sum <"$program.part")" != "$checksum  -" ]; then
    rm "$program.part"
    give_up_on_installer "the download of micromamba has the wrong checksum"
  else
    chmod +x "$program.part"
    mv "$program.part" "$program"
    echo "$program"
  fi
}

give_up_on_installer() {
  echo "dev: $1. Install micromamba, mamba or conda, put it on PATH and run this again." >&2
  return 1
}

install_environment() {
  local installer packages
  installer=$(find_installer)
  mapfile -t packages < <(sed -n '/^dependencies:/,$ s/^  - //p' "$root/environment.yml")
  echo "dev: installing the toolchain in $prefix (once)" >&2
  rm -rf "$prefix"
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} "$installer" create --yes --quiet --prefix "$prefix" \
    --override-channels --channel conda-forge "${packages[@]}" >&2
  touch "$prefix/.complete"
}

# Sets $prefix, which is named after the package list so that two checkouts never fight over it.
activate_environment() {
  if [ "$(uname -s)" != Linux ]; then
    echo "dev: the pinned toolchain is for Linux; see docs/internals/building-and-testing.md for a plain CMake build" >&2
    return 1
  fi
  mkdir -p "$cache"
  prefix=$cache/env-$(grep '^  - ' "$root/environment.yml" | sha256sum | cut -c1-12)
  if [ ! -f "$prefix/.complete" ]; then
    (
      flock 9
      [ -f "$prefix/.complete" ] || install_environment
    ) 9>"$cache/install.lock"
  fi
  export PATH=$prefix/bin:$prefix/lib/jvm/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

# Installs and activates the toolchain of environment.yml. Sourced by ./dev, which sets $root and $cache.

# Prints a conda installer: the first on PATH, or else micromamba from its makers' releases.
find_installer() {
  local name
  for name in micromamba mamba conda "$cache/micromamba"; do
    command -v "$name" && return
  done
  local platform=linux-64
  [ "$(uname -m)" = x86_64 ] || platform=linux-$(uname -m)
  echo "dev: downloading micromamba to $cache" >&2
  if curl -fsSL --connect-timeout 20 -o "$cache/micromamba.part" \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform"; then
    chmod +x "$cache/micromamba.part"
    mv "$cache/micromamba.part" "$cache/micromamba"
    echo "$cache/micromamba"
    return
  fi
  echo "dev: could not download micromamba. Install micromamba, mamba or conda" >&2
  echo "dev: (see https://github.com/mamba-org/micromamba-releases), put it on PATH and run this again." >&2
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

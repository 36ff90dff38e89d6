# The rclpy wheels exist for x86-64 only. On other processors they run under qemu-user, on the
# distribution's amd64 Python unpacked into a private folder. The system's apt is left as it is.

sysroot=$environments/amd64
python_version() { "$system_python" -c 'import sys; print("%d.%d" % sys.version_info[:2])'; }

make_sysroot() {
  local apt=$1/apt version file
  version=$(python_version)
  say "unpacking amd64 Python $version"
  mkdir -p "$apt"/{lists/partial,archives/partial,sources}
  touch "$apt/status"
  # Ubuntu keeps amd64 in its main archive and the other processors in a "ports" one.
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [[ -f $file ]] || continue
    sed -E 's|//([a-z0-9.-]*)ports\.([^/]+)/ubuntu-ports|//\1archive.\2/ubuntu|' "$file" >"$apt/sources/${file##*/}"
  done
  local options=(
    -qq -o APT::Architecture=amd64 -o APT::Architectures=amd64 -o "APT::Sandbox::User=$(id -un)"
    -o Debug::NoLocking=1 -o "Dir::State::Lists=$apt/lists" -o "Dir::State::status=$apt/status"
    -o "Dir::Cache=$apt" -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$apt/sources"
  )
  # A third-party source without amd64 may fail here; a missing package fails the next line.
  apt-get "${options[@]}" update || true
  apt-get "${options[@]}" install --download-only --no-install-recommends \
    "python$version" "libpython$version" libstdc++6 libatomic1 openssl libosmesa6
  for file in "$apt"/archives/*.deb; do dpkg -x "$file" "$1"; done
  rm -rf "$apt"
  # The packaged link to the loader is absolute, so it would point out of this folder.
  mkdir -p "$1/lib64"
  ln -sfr "$(find "$1" -type f -name ld-linux-x86-64.so.2)" "$1/lib64/ld-linux-x86-64.so.2"
}

make_emulated() {
  local version libraries
  version=$(python_version)
  apt_install qemu-user
  say "installing $distro's rclpy for emulation"
  "$uv" pip install -q --python "$system_python" --python-platform x86_64-manylinux_2_28 \
    --prefix "$1" --compile-bytecode -r "$requirements/$distro.txt"
  "$system_python" -m compileall -q "$sysroot/usr/lib/python$version" >/dev/null || true
  printf 'home = %s\ninclude-system-site-packages = false\n' "$sysroot/usr/bin" >"$1/pyvenv.cfg"
  libraries=$(printf '%s:' "$1/lib" "$1/lib/python$version"/site-packages/ros_*.libs)
  libraries+=$sysroot/usr/lib/x86_64-linux-gnu:$sysroot/lib/x86_64-linux-gnu
  mkdir -p "$1/bin"
  # A script, so that sys.executable can start subprocesses. The variable stops the wheels from
  # executing Python again to set the library path.
  cat >"$1/bin/python" <<EOF
#!/bin/sh
export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
exec qemu-x86_64 -L '$sysroot' -E 'LD_LIBRARY_PATH=$libraries' -0 '$1/bin/python' '$sysroot/usr/bin/python$version' "\$@"
EOF
  chmod +x "$1/bin/python"
}

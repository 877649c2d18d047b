#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs every scenario, and prints what they left as an archive.

# Only turns a hang into a failure.
SCENARIO_TIMEOUT_S=300

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin LC_ALL=C.UTF-8
mkdir -p /proc /sys /dev /etc /results /tmp
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
ip link set lo up
# The first to ask for random numbers waits a second for them.
head -c 1 /dev/random >/dev/null
printf '%s\n' root:x:0:0::/tmp:/bin/sh user:x:1000:1000::/tmp:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: user:x:1000: >/etc/group

# The kernel passes on the words of its command line that it does not know.
for cpu in $(echo "${offline_cpus:-}" | tr , ' '); do
    echo 0 >"/sys/devices/system/cpu/cpu$cpu/online"
done

settings=$(sysctl kernel.perf_event_paranoid kernel.yama.ptrace_scope | tr -d ' ')
for folder in /scenarios/*; do
    name=${folder##*/}
    echo "$name begins at $(cut -d ' ' -f 1 /proc/uptime) s"
    mkdir "/results/$name" "/tmp/$name"
    chmod 777 "/results/$name" "/tmp/$name"
    cd "/results/$name" || continue
    HOME=/tmp/$name PATH=$folder:$PATH timeout -s KILL $SCENARIO_TIMEOUT_S \
        unshare -m sh -c ". /helpers.sh; . $folder/scenario.sh" </dev/null >scenario.log 2>&1
    # Every process but this one.
    kill -KILL -1 2>/dev/null
    echo "$settings" | xargs sysctl -q -w
done

echo "all have ended at $(cut -d ' ' -f 1 /proc/uptime) s"
dmesg >/results/kernel.log
dmesg -n 1
echo "results begin"
tar -c -z -C / results | base64
echo "results end"
# Changing the terminal's settings waits until all has been sent.
stty sane
poweroff -f

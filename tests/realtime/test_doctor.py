import subprocess

import pytest

from hil_tools.host import Host

CPU = "sys/devices/system/cpu"
LIMITS = """Limit                     Soft Limit           Hard Limit           Units
Max locked memory         {0:<20} {0:<20} bytes
Max realtime priority     {1:<20} {1:<20}
"""
TUNED = {
    "proc/version": "Linux version 6.1.0-18-rt-amd64 #1 SMP PREEMPT_RT Debian",
    "proc/self/limits": LIMITS.format("unlimited", 90),
    "proc/self/status": "Name:\thil\nCapEff:\t0000000000000000",
    "proc/sys/kernel/sched_rt_runtime_us": "-1",
    "proc/sys/kernel/sched_rt_period_us": "1000000",
    f"{CPU}/online": "0-3",
    f"{CPU}/isolated": "1,2-3",
    f"{CPU}/cpu3/cpufreq/scaling_governor": "performance",
    f"{CPU}/cpu3/cpuidle/state1/latency": "2",
    f"{CPU}/cpu3/cpuidle/state2/latency": "133",
    f"{CPU}/cpu3/cpuidle/state2/disable": "1",
    "sys/bus/usb-serial/devices/ttyUSB0/latency_timer": "1",
    "sys/class/net/can0/type": "280",
    "sys/class/net/can0/tx_queue_len": "64",
    "sys/class/net/eth0/type": "1",
    "sys/class/net/eth0/tx_queue_len": "1000",
}
CAPABLE = {"proc/self/limits": LIMITS.format(65536, 0), "proc/self/status": "CapEff:\t0000000000804000"}


@pytest.fixture
def complaints(tmp_path):
    def examine(changes, granted=True, link=None):
        files = TUNED | changes
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        link = {"info_kind": "can", "info_data": {"restart_ms": 100}} if link is None else link
        checks = Host(3, 80, tmp_path, lambda _: granted, lambda _: link).checks()
        after = {
            str(path.relative_to(tmp_path)): path.read_text()
            for path in tmp_path.rglob("*")
            if path.is_file()
        }
        assert after == {name: text + "\n" for name, text in files.items()}
        assert all(bool(check.cure) == (check.status != "ok") for check in checks)
        return [check for check in checks if check.status != "ok"]

    return examine


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({}, {}),
        ({"proc/version": "PREEMPT_DYNAMIC", "sys/kernel/realtime": "1"}, {}),
        (CAPABLE | {"proc/self/uid_map": "  0   0 4294967295"}, {}),
        ({f"{CPU}/cpu3/cpuidle/state2/disable": "0", "dev/cpu_dma_latency": ""}, {}),
        ({"sys/class/net/can0/tx_queue_len": "1000"}, {"link": {"info_kind": "vcan"}}),
    ],
)
def test_a_tuned_host_draws_no_complaint(complaints, changes, options):
    assert complaints(changes, **options) == []


@pytest.mark.parametrize(
    ("changes", "options", "status", "cure"),
    [
        ({"proc/version": "#1 SMP PREEMPT_DYNAMIC"}, {}, "advice", "linux-image-rt"),
        ({"proc/version": "#1 SMP", "etc/os-release": "ID=ubuntu"}, {}, "advice", "realtime-kernel"),
        ({"proc/self/limits": LIMITS.format("unlimited", 0)}, {"granted": False}, "wrong", "rtprio 90"),
        ({}, {"granted": False}, "wrong", "outside any container"),
        ({"proc/self/limits": LIMITS.format(8388608, 90)}, {}, "wrong", "memlock unlimited"),
        (CAPABLE | {"proc/self/uid_map": "0 1000 1"}, {}, "wrong", "memlock unlimited"),
        ({"proc/sys/kernel/sched_rt_runtime_us": "950000"}, {}, "advice", "sched_rt_runtime_us=-1"),
        ({"proc/sys/kernel/sched_rt_runtime_us": "100000"}, {}, "wrong", "sched_rt_runtime_us=-1"),
        ({f"{CPU}/cpu3/cpufreq/scaling_governor": "powersave"}, {}, "advice", f"tee /{CPU}/cpu3/cpufreq/"),
        (
            {f"{CPU}/cpu3/cpuidle/state2/disable": "0"},
            {},
            "advice",
            f"tee /{CPU}/cpu3/cpuidle/state2/disable",
        ),
        ({f"{CPU}/isolated": ""}, {}, "advice", "isolcpus=3"),
        ({f"{CPU}/isolated": "2"}, {}, "advice", "loop.cpu = 2"),
        (
            {"sys/bus/usb-serial/devices/ttyUSB0/latency_timer": "16"},
            {},
            "advice",
            "tee /sys/bus/usb-serial/",
        ),
        ({"sys/class/net/can0/tx_queue_len": "10"}, {}, "advice", "can0 txqueuelen 64"),
        ({"sys/class/net/can0/tx_queue_len": "1000"}, {}, "advice", "can0 txqueuelen 64"),
        ({}, {"link": {"info_kind": "can", "info_data": {"restart_ms": 0}}}, "advice", "restart-ms 100"),
        ({}, {"link": {}}, "advice", "ip -details link show can0"),
    ],
)
def test_each_flaw_alone_is_found_with_its_command(complaints, changes, options, status, cure):
    [check] = complaints(changes, **options)
    assert (check.status, cure in check.cure) == (status, True)
    subprocess.run(["sh", "-n", "-c", check.cure], check=True)  # Parsed, not run.


def test_a_host_that_shows_nothing_is_still_examined(tmp_path):
    checks = Host(0, 80, tmp_path, lambda _: False).checks()
    assert [check.name for check in checks if check.status == "wrong"] == ["priority", "memory lock"]


def test_an_unfit_host_fails_unless_the_rig_is_a_mock(command, monkeypatch):
    monkeypatch.setattr(Host, "_read", lambda *_: "")
    code, printed = command("doctor")
    assert (code, "WRONG   memory lock" in printed, "$ echo" in printed) == (1, True, True)
    code, result = command("doctor", "arm", "--json")
    assert (code, result["healthy"]) == (0, True)
    assert "elbow" in [finding["device"] for finding in result["findings"]]
    assert "wrong" in [check["status"] for check in result["host"]]


PCI_USB = "pci0000:00/0000:00:1c.0/0000:03:00.0"
PI_SPI = "platform/soc/fe204000.spi/spi_master/spi0/spi0.0"
# By the place of the port: the files that tell its interrupts, and the threads that serve it.
PORTS = {
    ("class/net/can0", f"{PCI_USB}/usb1/1-2/1-2:1.0/net/can0"): (
        {f"devices/{PCI_USB}/msi_irqs/131": "msi", "devices/pci0000:00/0000:00:1c.0/irq": "9"},
        ["irq/131-xhci_hc"],
    ),
    ("class/net/can0", f"{PI_SPI}/net/can0"): (
        {"kernel/irq/66/actions": "spi0.0", "kernel/irq/24/actions": "fe204000.spi,other"},
        ["irq/66-spi0.0", "irq/24-fe204000", "spi0"],
    ),
    ("class/tty/ttyUSB0", "platform/soc/usb1/1-1/ttyUSB0/tty/ttyUSB0"): (
        {"kernel/irq/31/actions": "xhci-hcd:usb1"},
        ["irq/31-xhci-hcd"],
    ),
    ("bus/iio/devices/iio:device0", "platform/fe804000.i2c/i2c-1/1-0048/iio:device0"): (
        {"kernel/irq/40/actions": "fe804000.i2c"},
        ["irq/40-fe804000"],
    ),
}


def interrupt_cures(root, threads):
    for pid, (name, priority, cpus) in enumerate(threads, start=100):
        (root / f"proc/{pid}").mkdir(parents=True, exist_ok=True)
        # Field 40 of proc(5), of which the first two are the number and the name.
        fields = [f"{pid} ({name}) S", *["0"] * 36, str(priority), "1", "0"]
        (root / f"proc/{pid}/stat").write_text(" ".join(fields) + "\n")
        (root / f"proc/{pid}/status").write_text(f"Cpus_allowed_list:\t{cpus}\n")
    checks = Host(3, 80, root, lambda _: True, lambda _: {}).checks()
    return [check.cure for check in checks if "interrupts" in check.name and check.status != "ok"]


@pytest.mark.parametrize(("link", "place"), PORTS)
def test_the_threads_that_serve_a_port_must_not_rank_below_the_loop(tmp_path, link, place):
    files, names = PORTS[link, place]
    for name, text in (files | {f"devices/{place}/type": "280", f"devices/{place}/device": ""}).items():
        (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sys" / name).write_text(text + "\n")
    (tmp_path / "sys" / link).parent.mkdir(parents=True)
    (tmp_path / "sys" / link).symlink_to(tmp_path / "sys/devices" / place)
    others = [("irq/9-aerdrv", 50, "0-3"), ("irq/120-nvme0q1", 50, "3")]
    cure = " && ".join(f"sudo chrt --fifo --pid 81 {100 + i}" for i in range(len(names)))
    assert interrupt_cures(tmp_path, [(name, 50, "0-3") for name in names] + others) == [cure]
    assert interrupt_cures(tmp_path, [(name, 81, "0-3") for name in names] + others) == []


def test_other_interrupts_must_not_outrank_the_loop_on_its_cpu(tmp_path):
    threads = [("irq/120-nvme0q1", 90, "0-2"), ("irq/121-eth (0)", 90, "2-3"), ("migration/3", 99, "3")]
    assert interrupt_cures(tmp_path, threads) == ["sudo chrt --fifo --pid 50 101"]

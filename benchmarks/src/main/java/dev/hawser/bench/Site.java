package dev.hawser.bench;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/**
 * The two ends that every contender uses. The benchmark and the clients run at one, and the servers at the other.
 *
 * @param spin whether every contender polls, rather than sleeps, while it waits
 */
record Site(String description, End server, End client, int mtu, boolean spin) {
    /**
     * An address, and the RoCE v2 device and GID that have it; without one, the device is empty.
     *
     * @param shell what goes in front of a command to run it there
     */
    record End(String address, String device, int gidIndex, String netInterface, List<String> shell) {
        private static final Duration LIMIT = Duration.ofMinutes(1);

        static End find(String address, List<String> shell) throws IOException, InterruptedException {
            End end = new End(address, "", 0, "", shell);
            String bytes =
                    HexFormat.of().formatHex(InetAddress.ofLiteral(address).getAddress());
            String gid =
                    (bytes.length() == 8 ? "0".repeat(20) + "ffff" + bytes : bytes).replaceAll("(.{4})(?!$)", "$1:");
            for (String file : end.script("grep -slxF " + gid + " /sys/class/infiniband/*/ports/1/gids/* || true")
                    .lines()
                    .toList()) {
                Path slot = Path.of(file);
                List<String> kind = end.script("cat " + file.replace("/gids/", "/gid_attrs/types/") + " "
                                + file.replace("/gids/", "/gid_attrs/ndevs/"))
                        .lines()
                        .toList();
                if (kind.getFirst().equals("RoCE v2")) {
                    return new End(
                            address,
                            slot.getName(3).toString(),
                            Integer.parseInt(slot.getFileName().toString()),
                            kind.getLast(),
                            shell);
                }
            }
            return end;
        }

        Child start(List<String> command) throws IOException {
            List<String> all = new ArrayList<>(shell);
            all.addAll(command);
            return Child.start(all);
        }

        /** The script goes as input, where no remote shell can mangle it. */
        String script(String text) throws IOException, InterruptedException {
            try (Child sh = start(List.of("sh"))) {
                sh.tell(text);
                return sh.finish(LIMIT);
            }
        }

        /** Returns the sum of those counters that this machine's device has. */
        long counted(String... names) throws IOException {
            long sum = 0;
            for (String name : device.isEmpty() ? new String[0] : names) {
                Path file = Path.of("/sys/class/infiniband", device, "ports/1", name);
                sum += Files.exists(file)
                        ? Long.parseLong(Files.readString(file).strip())
                        : 0;
            }
            return sum;
        }
    }

    /** Returns the RDMA packets that the client's device has sent and received. */
    long packets() throws IOException {
        return client.counted(
                "hw_counters/sent_pkts",
                "hw_counters/rcvd_pkts",
                "counters/port_xmit_packets",
                "counters/port_rcv_packets");
    }

    long loopbackBytes() throws IOException {
        return Long.parseLong(Files.readString(Path.of("/sys/class/net/lo/statistics/tx_bytes"))
                .strip());
    }

    long rnrErrors() throws IOException {
        return client.counted("hw_counters/rcvd_rnr_err", "hw_counters/send_rnr_err", "hw_counters/rnr_nak_retry_err");
    }

    /** Returns the fewest packets that can carry these messages, if they may share packets. */
    long packetsFor(long messages, int size) {
        return Math.ceilDiv(messages * size, mtu);
    }
}

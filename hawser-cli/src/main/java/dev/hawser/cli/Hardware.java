package dev.hawser.cli;

import dev.hawser.Node;
import dev.hawser.Resource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What a bug report needs to know about a host, from sysfs. */
final class Hardware {
    private static final Path DEVICES = Path.of("/sys/class/infiniband");

    private Hardware() {}

    /** Returns a line for the system, and one for each RDMA device. */
    static List<String> describe() {
        List<String> lines = new ArrayList<>(List.of(
                "Hawser " + Main.version() + ", Java " + Runtime.version() + ", " + System.getProperty("os.name") + " "
                        + System.getProperty("os.version") + " on " + System.getProperty("os.arch")));
        try (Stream<Path> devices = Files.list(DEVICES)) {
            devices.sorted().map(Hardware::describe).forEach(lines::add);
        } catch (IOException _) {
            lines.add("no RDMA device");
        }
        return lines;
    }

    static boolean isIwarp(String device) {
        return read(DEVICES.resolve(device), "node_type").endsWith("RNIC");
    }

    /** Says how the node's devices reach the memory that peers are using now. */
    static String lending(Node node) {
        List<String> kinds = node.resources().getFirst().flatten().stream()
                .map(Resource::kind)
                .toList();
        return kinds.contains("window") ? "memory windows" : "registered ranges";
    }

    private static String describe(Path device) {
        String driver;
        try {
            driver = device.resolve("device/driver").toRealPath().getFileName().toString();
        } catch (IOException _) {
            // A software device has no bus, and describes itself by its driver's name.
            driver = read(device, "node_desc");
        }
        return device.getFileName() + ": driver " + driver + ", firmware " + read(device, "fw_ver") + ", PCI id "
                + read(device, "device/vendor") + ":" + read(device, "device/device") + ", "
                + read(device, "ports/1/link_layer") + " at " + read(device, "ports/1/rate");
    }

    private static String read(Path device, String file) {
        try {
            String text = Files.readString(device.resolve(file)).strip();
            return text.isEmpty() ? "none" : text;
        } catch (IOException _) {
            return "none";
        }
    }
}

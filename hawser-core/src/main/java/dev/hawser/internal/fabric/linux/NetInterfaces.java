package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.NetInterface;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Optional;

/** Finds the network interface that has an address. */
final class NetInterfaces {
    private NetInterfaces() {}

    static Optional<NetInterface> of(InetAddress address) {
        try {
            NetworkInterface found = NetworkInterface.getByInetAddress(address);
            if (found == null) {
                return Optional.empty();
            }
            // An alias such as eth0:1 is only a label on eth0.
            NetworkInterface link = found.getParent() == null ? found : found.getParent();
            return Optional.of(describe(link));
        } catch (IOException e) {
            return Optional.empty(); // The interface was removed while it was being read.
        }
    }

    /**
     * The JDK gives only six bytes of a hardware address and IPoIB's has twenty, so sysfs is preferred, unless it shows
     * another network namespace.
     */
    private static NetInterface describe(NetworkInterface link) throws IOException {
        Path folder = Path.of("/sys/class/net", link.getName());
        Path index = folder.resolve("ifindex");
        if (Files.isReadable(index) && Files.readString(index).strip().equals(Integer.toString(link.getIndex()))) {
            Path key = folder.resolve("pkey");
            return new NetInterface(
                    link.getName(),
                    link.getIndex(),
                    Files.readString(folder.resolve("address")).strip().replace(":", ""),
                    Files.exists(key) ? Integer.decode(Files.readString(key).strip()) : 0);
        }
        byte[] bytes = link.getHardwareAddress();
        return new NetInterface(
                link.getName(),
                link.getIndex(),
                bytes == null ? "" : HexFormat.of().formatHex(bytes));
    }
}

package dev.hawser.cli;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.node.Nodes;
import dev.hawser.internal.text.Addresses;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;

/** Finds an RDMA port for two processes that meet on loopback, an address that no device has. */
final class LocalPort {
    /**
     * Long timeouts: two cold JVMs may share an emulated CPU, and on loopback there is no network failure to detect.
     */
    private static final List<String> PATIENT = List.of("handshake-timeout=60s", "upgrade-timeout=30s");

    private LocalPort() {}

    /** Returns the command's options, plus those that two ends on loopback need. */
    static List<String> loopbackSettings(Common common) {
        List<String> settings = new ArrayList<>(PATIENT);
        settings.addAll(common.settings());
        settings.addAll(settings(common.options()));
        return settings;
    }

    /** Returns the options that select the first active port, or none if there is none or the user has chosen. */
    private static List<String> settings(Options options) {
        if (!options.get(Option.TRANSPORT).allowsRdma()
                || !options.get(Option.RDMA_ADDRESS).isEmpty()
                || !options.get(Option.DEVICE).isEmpty()) {
            return List.of();
        }
        try {
            Verbs verbs = Nodes.hostFabric(options).verbs();
            for (String name : verbs.deviceNames()) {
                List<String> settings = settings(verbs, name);
                if (!settings.isEmpty()) {
                    return settings;
                }
            }
        } catch (FabricException e) {
            LogLines.trace(e); // The connection meets the same failure, and gives it as its reason for TCP.
        }
        return List.of();
    }

    private static List<String> settings(Verbs verbs, String name) {
        try {
            DeviceContext device = verbs.open(name);
            try {
                for (int port = 1; port <= device.info().ports(); port++) {
                    PortInfo info = device.queryPort(port);
                    if (info.active() && info.reliable()) {
                        List<GidEntry> gids = device.queryGids(port);
                        return device.info().iwarp() ? iwarpSettings(gids) : settings(name, info, gids);
                    }
                }
            } finally {
                device.close();
            }
        } catch (FabricException e) {
            LogLines.trace(e); // Another device may do.
        }
        return List.of();
    }

    /**
     * An iWARP GID is not an IP address. It begins with a MAC address, which identifies the interface whose IP address
     * to use.
     */
    private static List<String> iwarpSettings(List<GidEntry> gids) {
        try {
            for (NetworkInterface nic : Collections.list(NetworkInterface.getNetworkInterfaces())) {
                byte[] mac = nic.getHardwareAddress();
                if (mac != null
                        && gids.stream()
                                .anyMatch(entry -> HexFormat.of()
                                        .toHexDigits(entry.gid().prefix())
                                        .startsWith(HexFormat.of().formatHex(mac)))) {
                    return nic.inetAddresses()
                            .filter(address -> !address.isLinkLocalAddress())
                            .min(Comparator.comparing(address -> address.getAddress().length))
                            .map(address -> List.of(Option.RDMA_ADDRESS + "=" + Addresses.format(address)))
                            .orElse(List.of());
                }
            }
        } catch (SocketException e) {
            LogLines.trace(e);
        }
        return List.of();
    }

    private static List<String> settings(String device, PortInfo port, List<GidEntry> gids) {
        // An InfiniBand GID is not an IP address, and a link-local GID does not identify its interface.
        return gids.stream()
                .filter(entry -> !port.infiniband() && !entry.gid().toAddress().isLinkLocalAddress())
                .min(Comparator.comparing(entry -> !entry.gid().isIpv4()))
                .map(entry -> List.of(
                        Option.RDMA_ADDRESS + "=" + Addresses.format(entry.gid().toAddress())))
                .orElse(List.of(Option.DEVICE + "=" + device, Option.DEVICE_PORT + "=" + port.number()));
    }
}

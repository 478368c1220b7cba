package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.util.List;

/** The port of an RDMA device that serves a local address. */
public final class DevicePort {
    final LocalPort port;

    private DevicePort(LocalPort port) {
        this.port = port;
    }

    /**
     * Finds the port for {@code local}, or for the option {@code rdma-address} if that is set. Call it on the
     * entry's loop.
     *
     * @throws HawserException {@code Limit} if the process lacks descriptors, threads or memory, and otherwise
     *     {@code RdmaUnavailable}. The message holds only the reason, for the caller to add context.
     */
    public static DevicePort find(Entry user, InetAddress local, Options options) throws HawserException {
        List<InetAddress> chosen =
                Addresses.literals(options.get(Option.RDMA_ADDRESS)).orElseThrow();
        try {
            return new DevicePort(
                    user.host().resources.devices().choose(chosen.isEmpty() ? local : chosen.getFirst(), options));
        } catch (RdmaUnavailableException e) {
            throw e.isShortage()
                    ? new HawserException.Limit(e.reason(), null)
                    : new HawserException.RdmaUnavailable(e.reason(), null);
        }
    }

    public boolean isIwarp() {
        return port.device().info().iwarp();
    }

    public int mtu() {
        return port.port().mtu();
    }

    @Override
    public String toString() {
        return port.toString();
    }
}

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
     * Finds it as the options say, on the entry's loop. {@code rdma-address} takes the place of {@code local}, if it is set.
     *
     * @throws HawserException {@code Limit} for a shortage, and otherwise {@code RdmaUnavailable}; the message is only the reason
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

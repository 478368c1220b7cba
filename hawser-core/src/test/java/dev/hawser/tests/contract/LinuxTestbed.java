package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** This machine, as both hosts. Every kernel object hangs on a descriptor, so closing checks that none is left. */
final class LinuxTestbed implements Testbed {
    private final Side server;
    private final Side client;
    private final List<String> descriptorsBefore = Rig.descriptors();

    private LinuxTestbed(String serverAddress, String clientAddress) throws FabricException {
        server = new Side(LinuxFabric.open(), InetAddress.ofLiteral(serverAddress), Rig::serverDevice);
        client = new Side(LinuxFabric.open(), InetAddress.ofLiteral(clientAddress), Rig::clientDevice);
    }

    static Testbed loopback() throws FabricException {
        return new LinuxTestbed("127.0.0.1", "127.0.0.1");
    }

    static Testbed devices() throws FabricException {
        return new LinuxTestbed(Rig.serverAddress(), Rig.clientAddress());
    }

    @Override
    public Side server() {
        return server;
    }

    @Override
    public Side client() {
        return client;
    }

    @Override
    public void pass(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted", e);
        }
    }

    @Override
    public void close() {
        List<String> left = new ArrayList<>(Rig.descriptors());
        descriptorsBefore.forEach(left::remove);
        assertThat(left).as("descriptors left open").isEmpty();
    }
}

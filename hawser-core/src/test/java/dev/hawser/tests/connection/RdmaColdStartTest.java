package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.internal.node.Nodes;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A process's first use of its kernel device. */
@Tag(Rig.RDMA)
class RdmaColdStartTest {
    @Test
    void aServerThatIsStillLoadingTheVerbsServesOthersAndThenTakesRdma() throws Exception {
        CompletableFuture<Void> entered = new CompletableFuture<>();
        CompletableFuture<Void> released = new CompletableFuture<>();
        AtomicBoolean listening = new AtomicBoolean();
        Fabric real = LinuxFabric.open();
        Fabric slow = (Fabric) Proxy.newProxyInstance(
                Fabric.class.getClassLoader(), new Class<?>[] {Fabric.class}, (_, method, arguments) -> {
                    if (method.getName().equals("verbs") && listening.get()) {
                        entered.complete(null);
                        Jobs.await(released);
                    }
                    try {
                        return method.invoke(real, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
        try (Node server = Nodes.threaded(slow, RDMA.options().build());
                Node client = Node.open(RDMA.options().build())) {
            Listener listener = server.listen(RDMA.host() + ":0");
            listening.set(true);
            CompletableFuture<Connection> cold = client.connectAsync(Pair.address(listener));
            Jobs.await(entered);

            Connection other =
                    client.connect(Pair.address(listener), Medium.TCP.options().build());
            Pair.exchange(other, listener.accept(PATIENCE));
            assertThat(cold).isNotDone();

            released.complete(null);
            Pair.exchange(Jobs.await(cold), listener.accept(PATIENCE));
            RDMA.assertCarried(Jobs.await(cold));
        }
    }

    @Test
    void aLackOfDescriptorsIsNotTakenForAMissingLibraryOrDevice() {
        String said = Rig.shell("ulimit -n 256; %s/bin/java --enable-native-access=ALL-UNNAMED %s -cp %s '%s'"
                .formatted(
                        System.getProperty("java.home"), Rig.BRIEF_JVM, Rig.childClassPath(), Starved.class.getName()));
        assertThat(said).contains("load: " + Errno.EMFILE, "list: " + Errno.EMFILE, Rig.serverDevice());
    }

    /** Makes each first call with no descriptor left, and then again. */
    static final class Starved {
        private Starved() {}

        static void main() throws Exception {
            // Here each class is a file of its own, which could not be opened later.
            Class.forName(FabricException.class.getName());
            Class.forName(Errno.class.getName());
            for (String name : List.of("LibIbverbs", "IbvDevices", "IbvDevices$DeviceList", "Headroom", "Abi")) {
                Class.forName(LinuxFabric.class.getPackageName() + "." + name);
            }
            Fabric fabric = LinuxFabric.open();
            IO.println("load: " + errnoWhileStarved(fabric::verbs));
            IO.println("list: " + errnoWhileStarved(fabric.verbs()::deviceNames));
            IO.println(fabric.verbs().deviceNames());
        }

        private static int errnoWhileStarved(Callable<?> call) throws Exception {
            List<FileInputStream> held = new ArrayList<>();
            try {
                while (true) {
                    held.add(new FileInputStream("/dev/null"));
                }
            } catch (IOException _) {
                try {
                    call.call();
                    return 0;
                } catch (FabricException e) {
                    return e.errno();
                }
            } finally {
                for (FileInputStream each : held) {
                    each.close();
                }
            }
        }
    }

    @Test
    @Tag(Rig.IWARP)
    void iwarpSaysThatItCannotBeSetUpDirectly() throws Exception {
        Options direct = Options.builder()
                .set("setup", "direct")
                .set("transport", "rdma")
                .build();
        try (Node node = Node.open(RDMA.options().build())) {
            String address = Pair.address(node.listen(RDMA.host() + ":0"));
            assertThatThrownBy(() -> node.connect(address, direct))
                    .isInstanceOf(HawserException.RdmaUnavailable.class)
                    .hasMessageContaining("setup=direct cannot be done");
        }
    }
}

package dev.hawser.tests.operate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.ResourcesMXBean;
import dev.hawser.internal.inspect.InspectionClient;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

/** Hawser in class loaders of its own, as an application server has it. */
class TcpRedeployTest {
    @Test
    void twoCopiesAreBothListedAndBothUnloaded() {
        assertThat(ChildJvm.run("", "-XX:SoftRefLRUPolicyMSPerMB=0", Container.class, "")
                        .lines())
                .containsSubsequence(
                        "nodes [1.0, 2:1.0], 2 beans", "released node 1.0", "nodes [1.0], 1 beans", "unloaded");
    }

    public static final class App implements AutoCloseable {
        private final Node node;

        public App() throws Exception {
            node = Node.open(Options.builder().set(Option.JMX, true).build());
            node.connect("127.0.0.1:" + node.listen("127.0.0.1:0").address().getPort())
                    .send(new byte[1]);
            node.grant(Duration.ofMinutes(1))
                    .attach(node.register(Arena.ofShared().allocate(4096)));
        }

        @Override
        public void close() {
            node.close();
        }
    }

    static final class Container {
        private static final InspectionClient OPERATOR =
                new InspectionClient(ProcessHandle.current().pid());

        private Container() {}

        static void main(String[] arguments) throws Exception {
            List<WeakReference<ClassLoader>> loaders = deployTwice();
            Rig.await("the loaders to be collected", () -> {
                System.gc();
                return loaders.stream().allMatch(loader -> loader.refersTo(null));
            });
            IO.println("unloaded");
        }

        private static List<WeakReference<ClassLoader>> deployTwice() throws Exception {
            try (AutoCloseable first = deploy();
                    AutoCloseable second = deploy()) {
                list();
                IO.println("released " + OPERATOR.release("2:1.0"));
                Rig.await("the second bean to go", () -> beans() == 1);
                list();
                return List.of(
                        new WeakReference<>(first.getClass().getClassLoader()),
                        new WeakReference<>(second.getClass().getClassLoader()));
            }
        }

        private static AutoCloseable deploy() throws Exception {
            List<URL> path = new ArrayList<>();
            for (String entry : System.getProperty("java.class.path").split(":", -1)) {
                path.add(Path.of(entry).toUri().toURL());
            }
            ClassLoader loader = new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
            return (AutoCloseable)
                    loader.loadClass(App.class.getName()).getConstructor().newInstance();
        }

        private static void list() throws Exception {
            List<String> nodes = OPERATOR.resources().stream()
                    .filter(entry -> entry.kind().equals("node"))
                    .map(ResourcesMXBean.Entry::id)
                    .toList();
            IO.println("nodes " + nodes + ", " + beans() + " beans");
        }

        private static long beans() {
            return ManagementFactory.getPlatformMBeanServer().queryNames(ObjectName.WILDCARD, null).stream()
                    .filter(name -> name.getDomain().equals("dev.hawser"))
                    .count();
        }
    }
}

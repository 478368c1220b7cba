package dev.hawser.internal.inspect;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.ResourcesMXBean;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.owner.Owner;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.StandardMBean;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the inspection socket and the MXBean available while any open node has them enabled. A failure of either never
 * keeps a node from opening. Thread-safe.
 */
public final class Inspection {
    private static final Ledgers BY_SOCKET = new Ledgers();
    private static final Ledgers BY_JMX = new Ledgers();
    private static final ErrorLog ERRORS = new ErrorLog();

    private static @Nullable InspectionServer server;
    private static int opened;

    private Inspection() {}

    /** Makes a node visible to operators until it has closed. It is {@code embedded} if another library drives it. */
    public static void watch(Owner root, Options options, boolean embedded) {
        Ledgers.Watched node = add(root, options, embedded);
        root.whenClosed(() -> remove(node));
    }

    /** Waits a moment for the socket's thread to end, if the last node has closed. */
    public static void awaitEnd() throws InterruptedException {
        InspectionServer last;
        synchronized (Inspection.class) {
            last = BY_SOCKET.nodes.isEmpty() ? server : null;
        }
        if (last != null) {
            last.awaitEnd();
        }
    }

    private static synchronized Ledgers.Watched add(Owner root, Options options, boolean embedded) {
        Ledgers.Watched node = new Ledgers.Watched(++opened, root, embedded);
        if (options.get(Option.INSPECT)
                && BY_SOCKET.nodes.add(node)
                && (BY_SOCKET.nodes.size() == 1 || server == null)) {
            // Also reached if a shortage of resources kept an earlier node from starting the server.
            server = null;
            try {
                server = InspectionServer.start(BY_SOCKET);
            } catch (IOException | RuntimeException | OutOfMemoryError e) {
                ERRORS.warn(
                        "socket",
                        "hawser resources cannot reach this process: " + e
                                + "; the option inspect=false ends this warning");
            }
        }
        if (options.get(Option.JMX) && BY_JMX.nodes.add(node) && BY_JMX.nodes.size() == 1) {
            showBean(true);
        }
        return node;
    }

    private static synchronized void remove(Ledgers.Watched node) {
        if (BY_SOCKET.nodes.remove(node) && BY_SOCKET.nodes.isEmpty() && server != null) {
            try {
                server.close();
            } catch (IOException e) {
                ERRORS.report("the inspection socket could not be removed", e);
            }
        }
        if (BY_JMX.nodes.remove(node) && BY_JMX.nodes.isEmpty()) {
            showBean(false);
        }
    }

    private static void showBean(boolean shown) {
        try {
            Bean.show(shown);
        } catch (RuntimeException | LinkageError e) {
            ERRORS.warn("jmx", "the option jmx needs a working module java.management: " + e);
        }
    }

    /** A separate class, so that JMX is loaded only when a node enables it. */
    private static final class Bean {
        private static @Nullable ObjectName name;

        static void show(boolean shown) {
            try {
                if (shown) {
                    name = null;
                    name = register(1);
                } else if (name != null) {
                    ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
                }
            } catch (JMException e) {
                ERRORS.warn("jmx", "the MXBean could not be " + (shown ? "registered: " : "removed: ") + e);
            }
        }

        /** Each class loader that has loaded Hawser gets a bean of its own. */
        private static ObjectName register(int copy) throws JMException {
            ObjectName wanted = new ObjectName(ResourcesMXBean.NAME + (copy == 1 ? "" : ",copy=" + copy));
            try {
                ManagementFactory.getPlatformMBeanServer()
                        .registerMBean(new StandardMBean(BY_JMX, ResourcesMXBean.class, true), wanted);
                return wanted;
            } catch (InstanceAlreadyExistsException _) {
                return register(copy + 1);
            }
        }
    }
}

package dev.hawser.etcd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.HawserException;
import dev.hawser.Node;
import java.io.FileInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Joins with hardly any descriptors, in a process that has a low limit, and fails unless that leaves nothing behind. */
final class ShortProcess {
    private static final int FEW = 3;

    private ShortProcess() {}

    public static void main(String[] args) throws Exception {
        try (Node node = Cluster.openNode()) {
            Membership.Builder builder = Membership.builder(node, "short", args[0]);
            List<FileInputStream> held = new ArrayList<>();
            takeAll(held);
            for (int i = 0; i < FEW; i++) {
                held.removeLast().close();
            }
            assertThatThrownBy(() -> builder.join(Duration.ZERO)).isInstanceOf(HawserException.Limit.class);
            int left = takeAll(held);
            for (FileInputStream file : held) {
                file.close();
            }
            // The JVM opens a file of its own now and then.
            assertThat(left).as("descriptors that are free again").isGreaterThanOrEqualTo(FEW - 1);
            builder.join(Cluster.PATIENCE).close();
        }
    }

    private static int takeAll(List<FileInputStream> held) {
        int before = held.size();
        try {
            while (true) {
                held.add(new FileInputStream("/dev/null"));
            }
        } catch (IOException _) {
            return held.size() - before;
        }
    }
}

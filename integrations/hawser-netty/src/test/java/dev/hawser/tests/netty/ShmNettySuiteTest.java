package dev.hawser.tests.netty;

import dev.hawser.tests.support.Medium;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class ShmNettySuiteTest extends NettySuite {
    ShmNettySuiteTest() {
        super(Medium.SHM);
    }
}

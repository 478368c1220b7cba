package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class ShmClosingTest extends ClosingSuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }
}

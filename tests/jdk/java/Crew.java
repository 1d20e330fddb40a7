import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ThreadFactory;

/** Makes the executor's threads, and knows when none of them has anything left to do. */
final class Crew implements ThreadFactory {
    enum Doing { WORK, WAIT_AT_GATE, TAKE, TAKE_TIMED }

    /** All fields, here and in the workers, are guarded by this object's monitor. */
    private final Set<Worker> alive = new HashSet<>();

    /** Jobs in the queue, and those on their way out that no worker has owned up to yet. */
    private int unclaimed;

    final class Worker extends Thread {
        private final Runnable loop;
        private Doing doing = Doing.WORK;
        /** Stays set while the thread unwinds from an interrupt, unlike the thread's own flag. */
        private boolean poked;
        private boolean expired;

        private Worker(Runnable loop) {
            this.loop = loop;
            setDaemon(true);
            setUncaughtExceptionHandler((thread, failure) -> {
                if (!(failure instanceof Job.Failure)) {
                    failure.printStackTrace();
                    System.exit(1);
                }
            });
        }

        @Override
        public void start() {
            synchronized (Crew.this) {
                alive.add(this);
            }
            super.start();
        }

        @Override
        public void run() {
            try {
                loop.run();
            } finally {
                synchronized (Crew.this) {
                    alive.remove(this);
                    Crew.this.notify();
                }
            }
        }

        @Override
        public void interrupt() {
            synchronized (Crew.this) {
                poked = true;
                super.interrupt();
            }
        }

        void turnTo(Doing next) {
            synchronized (Crew.this) {
                doing = next;
                poked = isInterrupted();
                Crew.this.notify();
            }
        }

        /** Whether the last interrupt stood for the end of the keep-alive. */
        boolean takeExpiry() {
            synchronized (Crew.this) {
                boolean was = expired;
                expired = false;
                return was;
            }
        }

        private boolean isTaking() {
            return doing == Doing.TAKE || doing == Doing.TAKE_TIMED;
        }

        private boolean isAtRest() {
            return doing == Doing.WAIT_AT_GATE || (isTaking() && !poked && unclaimed == 0);
        }
    }

    @Override
    public Thread newThread(Runnable loop) {
        return new Worker(loop);
    }

    synchronized void countUnclaimed(int change) {
        unclaimed += change;
    }

    /** Ends every wait that has a time limit. */
    synchronized void expire() {
        for (Worker worker : alive) {
            if (worker.doing == Doing.TAKE_TIMED) {
                worker.expired = true;
                worker.interrupt();
            }
        }
    }

    void awaitQuiet() throws InterruptedException {
        Worker[] takers;
        synchronized (this) {
            while (!alive.stream().allMatch(Worker::isAtRest)) {
                wait();
            }
            takers = alive.stream().filter(Worker::isTaking).toArray(Worker[]::new);
        }
        // A hand-off succeeds only once the taker is really inside the queue.
        for (Worker taker : takers) {
            while (taker.getState() != Thread.State.WAITING) {
                Thread.yield();
            }
        }
    }
}

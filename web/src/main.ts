import {App} from './app';
import {showExported} from './exported';
import './base.css';
import './layout.css';
import './analysis.css';
import './timeline.css';

const packed = document.getElementById('exported')?.textContent;
await (packed ? showExported(packed) : new App().refresh());

package jsondecode

// canadaMap is the type of canada_geometry.json.
type canadaMap struct {
	Type     string `json:"type"`
	Features []struct {
		Type       string `json:"type"`
		Properties struct {
			Name string `json:"name"`
		} `json:"properties"`
		Geometry struct {
			Type        string         `json:"type"`
			Coordinates [][][2]float64 `json:"coordinates"`
		} `json:"geometry"`
	} `json:"features"`
}

// citmCatalog is the type of citm_catalog.json.
type citmCatalog struct {
	AreaNames                map[int64]string    `json:"areaNames"`
	AudienceSubCategoryNames map[int64]string    `json:"audienceSubCategoryNames"`
	BlockNames               map[int64]string    `json:"blockNames"`
	Events                   map[int64]citmEvent `json:"events"`
	Performances             []citmPerformance   `json:"performances"`
	SeatCategoryNames        map[int64]string    `json:"seatCategoryNames"`
	SubTopicNames            map[int64]string    `json:"subTopicNames"`
	SubjectNames             map[int64]string    `json:"subjectNames"`
	TopicNames               map[int64]string    `json:"topicNames"`
	TopicSubTopics           map[int64][]int64   `json:"topicSubTopics"`
	VenueNames               map[string]string   `json:"venueNames"`
}

type citmEvent struct {
	Description any     `json:"description"`
	ID          int64   `json:"id"`
	Logo        string  `json:"logo"`
	Name        string  `json:"name"`
	SubTopicIDs []int64 `json:"subTopicIds"`
	SubjectCode any     `json:"subjectCode"`
	Subtitle    any     `json:"subtitle"`
	TopicIDs    []int64 `json:"topicIds"`
}

type citmPerformance struct {
	EventID int64  `json:"eventId"`
	ID      int64  `json:"id"`
	Logo    string `json:"logo"`
	Name    any    `json:"name"`
	Prices  []struct {
		Amount                int64 `json:"amount"`
		AudienceSubCategoryID int64 `json:"audienceSubCategoryId"`
		SeatCategoryID        int64 `json:"seatCategoryId"`
	} `json:"prices"`
	SeatCategories []struct {
		Areas []struct {
			AreaID   int64 `json:"areaId"`
			BlockIDs []any `json:"blockIds"`
		} `json:"areas"`
		SeatCategoryID int64 `json:"seatCategoryId"`
	} `json:"seatCategories"`
	SeatMapImage any    `json:"seatMapImage"`
	Start        int64  `json:"start"`
	VenueCode    string `json:"venueCode"`
}

// sourceTree is the type of golang_source.json.
type sourceTree struct {
	Tree     *sourceNode `json:"tree"`
	Username string      `json:"username"`
}

type sourceNode struct {
	Name     string       `json:"name"`
	Kids     []sourceNode `json:"kids"`
	Weight   float64      `json:"cl_weight"`
	Touches  int          `json:"touches"`
	MinTime  int64        `json:"min_t"`
	MaxTime  int64        `json:"max_t"`
	MeanTime int64        `json:"mean_t"`
}

// scriptSamples is the type of string_escaped.json and string_unicode.json.
type scriptSamples struct {
	Arabic                             string `json:"Arabic"`
	ArabicPresentationFormsA           string `json:"Arabic Presentation Forms-A"`
	ArabicPresentationFormsB           string `json:"Arabic Presentation Forms-B"`
	Armenian                           string `json:"Armenian"`
	Arrows                             string `json:"Arrows"`
	Bengali                            string `json:"Bengali"`
	Bopomofo                           string `json:"Bopomofo"`
	BoxDrawing                         string `json:"Box Drawing"`
	CJKCompatibility                   string `json:"CJK Compatibility"`
	CJKCompatibilityForms              string `json:"CJK Compatibility Forms"`
	CJKCompatibilityIdeographs         string `json:"CJK Compatibility Ideographs"`
	CJKSymbolsAndPunctuation           string `json:"CJK Symbols and Punctuation"`
	CJKUnifiedIdeographs               string `json:"CJK Unified Ideographs"`
	CJKUnifiedIdeographsExtensionA     string `json:"CJK Unified Ideographs Extension A"`
	CJKUnifiedIdeographsExtensionB     string `json:"CJK Unified Ideographs Extension B"`
	Cherokee                           string `json:"Cherokee"`
	CurrencySymbols                    string `json:"Currency Symbols"`
	Cyrillic                           string `json:"Cyrillic"`
	CyrillicSupplementary              string `json:"Cyrillic Supplementary"`
	Devanagari                         string `json:"Devanagari"`
	EnclosedAlphanumerics              string `json:"Enclosed Alphanumerics"`
	EnclosedCJKLettersAndMonths        string `json:"Enclosed CJK Letters and Months"`
	Ethiopic                           string `json:"Ethiopic"`
	GeometricShapes                    string `json:"Geometric Shapes"`
	Georgian                           string `json:"Georgian"`
	GreekAndCoptic                     string `json:"Greek and Coptic"`
	Gujarati                           string `json:"Gujarati"`
	Gurmukhi                           string `json:"Gurmukhi"`
	HangulCompatibilityJamo            string `json:"Hangul Compatibility Jamo"`
	HangulJamo                         string `json:"Hangul Jamo"`
	HangulSyllables                    string `json:"Hangul Syllables"`
	Hebrew                             string `json:"Hebrew"`
	Hiragana                           string `json:"Hiragana"`
	IPAExtensions                      string `json:"IPA Extentions"` //nolint:misspell // as in the document
	KangxiRadicals                     string `json:"Kangxi Radicals"`
	Katakana                           string `json:"Katakana"`
	Khmer                              string `json:"Khmer"`
	KhmerSymbols                       string `json:"Khmer Symbols"`
	Latin                              string `json:"Latin"`
	LatinExtendedAdditional            string `json:"Latin Extended Additional"`
	Latin1Supplement                   string `json:"Latin-1 Supplement"`
	LatinExtendedA                     string `json:"Latin-Extended A"`
	LatinExtendedB                     string `json:"Latin-Extended B"`
	LetterlikeSymbols                  string `json:"Letterlike Symbols"`
	Malayalam                          string `json:"Malayalam"`
	MathematicalAlphanumericSymbols    string `json:"Mathematical Alphanumeric Symbols"`
	MathematicalOperators              string `json:"Mathematical Operators"`
	MiscellaneousSymbols               string `json:"Miscellaneous Symbols"`
	Mongolian                          string `json:"Mongolian"`
	NumberForms                        string `json:"Number Forms"`
	Oriya                              string `json:"Oriya"`
	PhoneticExtensions                 string `json:"Phonetic Extensions"`
	SupplementalArrowsB                string `json:"Supplemental Arrows-B"`
	Syriac                             string `json:"Syriac"`
	Tamil                              string `json:"Tamil"`
	Thaana                             string `json:"Thaana"`
	Thai                               string `json:"Thai"`
	UnifiedCanadianAboriginalSyllabics string `json:"Unified Canadian Aboriginal Syllabics"`
	YiRadicals                         string `json:"Yi Radicals"`
	YiSyllables                        string `json:"Yi Syllables"`
}
